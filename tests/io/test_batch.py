import os
import threading
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pytest
from PIL import Image

from spinsift.halftone import dither
from spinsift.io import convert_images, read_image

IMAGES = np.random.default_rng(0).integers(0, 256, (6, 20, 30), dtype=np.uint8)


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for at, image in enumerate(IMAGES):
        Image.fromarray(image).save(f"photos/{at}.png")
    return Path("photos")


def assert_all_dithered(done, **options):
    assert [conversion.input.name for conversion in done] == [f"{at}.png" for at in range(6)]
    for conversion, image in zip(done, IMAGES, strict=True):
        np.testing.assert_array_equal(read_image(*conversion.outputs), dither(image, **options))


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_a_bad_file_does_not_stop_the_rest(photos, n_jobs):
    (photos / "2-broken.jpg").write_text("not an image")
    (photos / "notes.txt").write_text("not meant to be one")
    reports = []
    function = partial(dither, kernel="sierra")
    done = convert_images(
        function, photos, "out", n_jobs=n_jobs, progress=lambda *r: reports.append(r)
    )
    broken = done.pop(2)
    assert (broken.outputs, "not an image" in str(broken.error)) == ((), True)
    assert_all_dithered(done, kernel="sierra")
    assert reports == [(count, 7) for count in range(1, 8)]


def test_outputs_are_checked_before_any_work(photos):
    with pytest.raises(ValueError, match="is an input"):
        convert_images(dither, photos, photos, force=True)
    with pytest.raises(ValueError, match="6 images need a folder"):
        convert_images(dither, photos, "out.png")
    Image.fromarray(IMAGES[0]).save(photos / "5.bmp")
    with pytest.raises(ValueError, match="would both be written"):
        convert_images(dither, photos, "out")
    assert list(Path().iterdir()) == [photos]


def test_a_fault_in_the_function_comes_out_as_itself(photos):
    with pytest.raises(ZeroDivisionError):
        convert_images(lambda page, **_: 1 / 0, photos, "out")


def test_a_worker_keeps_to_its_share_of_the_cores(photos, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    done = convert_images(lambda page, **_: (page, str(threading.get_ident())), photos, "out")
    assert {conversion.notes for conversion in done} == {(str(threading.get_ident()),)}


def test_joblibs_processes_give_the_same_files(photos):
    with joblib.parallel_config(backend="loky"):
        done = convert_images(
            lambda page, **_: (dither(page), str(os.getpid())), photos, "out", n_jobs=2
        )
    assert_all_dithered(done)
    assert (str(os.getpid()),) not in [conversion.notes for conversion in done]


def test_a_dask_cluster_gives_the_same_files_though_a_worker_dies(photos, tmp_path):
    distributed = pytest.importorskip("distributed")
    marker, fatal = tmp_path / "died", IMAGES[3].tobytes()

    def dying_once(page, **options):
        if page.tobytes() == fatal and not marker.exists():
            marker.touch()
            os._exit(1)
        return dither(page, **options), str(os.getpid())

    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=str(tmp_path / "dask"),
        ) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        done = convert_images(dying_once, photos, "out")
    assert marker.exists()
    assert_all_dithered(done)
    assert (str(os.getpid()),) not in [conversion.notes for conversion in done]
