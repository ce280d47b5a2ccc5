import numpy as np
import pytest
from PIL import Image, ImageSequence

from spinsift.halftone import Model, dither, mpm, restore


@pytest.fixture(scope="module")
def photograph(examples):
    return Image.open(examples / "astronaut.jpg").convert("L").crop((130, 40, 330, 200))


@pytest.fixture
def dots(photograph, tmp_path):
    dither(photograph).save(tmp_path / "dots.png")
    return tmp_path / "dots.png"


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("dots.png", {}),
        ("dots.pbm", {}),
        ("black-is-zero.tif", {"compression": "group4"}),
        ("white-is-zero.tif", {"compression": "group4", "tiffinfo": {262: 0}}),
    ],
)
def test_it_restores_and_says_what_it_found(spinsift, photograph, tmp_path, name, options):
    halftone = dither(photograph, kernel="stucki", serpentine=True)
    halftone.save(tmp_path / name, **options)
    result = spinsift("restore", tmp_path / name, "-o", tmp_path / "grey.png")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "identified error diffusion: stucki, serpentine, upright" in result.stderr
    np.testing.assert_array_equal(Image.open(tmp_path / "grey.png"), restore(halftone))


def test_every_page_of_a_fax_keeps_its_resolution(spinsift, photograph, tmp_path):
    pages = [dither(photograph), dither(photograph, kernel="bayer"), Image.new("1", (90, 50), 1)]
    fax = {"compression": "group4", "dpi": (204, 98), "save_all": True}
    pages[0].copy().save(tmp_path / "fax.tif", append_images=pages[1:], **fax)
    result = spinsift("restore", tmp_path / "fax.tif", "-o", tmp_path / "grey.tif")
    assert len(result.stderr.splitlines()) == 3
    restored = ImageSequence.all_frames(Image.open(tmp_path / "grey.tif"))
    for found, page in zip(restored, pages, strict=True):
        assert found.info["dpi"] == (204, 98)
        np.testing.assert_array_equal(found.convert("L"), restore(page))


def test_a_photograph_among_halftones_fails_alone(spinsift, photograph, dots, tmp_path):
    photograph.save(tmp_path / "photo.png")
    result = spinsift("restore", tmp_path / "photo.png", dots, "-o", tmp_path / "out")
    assert result.exit_code == 1
    assert "photo.png: the image is not a halftone" in result.stderr
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["dots.png"]


def test_a_given_model_is_used(spinsift, dots, tmp_path):
    words = ["-k", "jarvis", "--serpentine", "--orientation", "rotate-90", "--no-refine"]
    assert spinsift("restore", dots, "-o", tmp_path / "grey.png", *words).stderr == ""
    expected = restore(Image.open(dots), model=Model("jarvis", True, "rotate-90"), refine=False)
    np.testing.assert_array_equal(Image.open(tmp_path / "grey.png"), expected)


def test_the_papers_model(spinsift, dots, tmp_path):
    words = ["--method", "mpm", "--levels", 4, "--sweeps", 20, "--seed", 3]
    assert spinsift("restore", dots, "-o", tmp_path / "grey.png", *words).exit_code == 0
    expected = 85 * mpm(Image.open(dots), levels=4, sweeps=20, random_state=3).estimate
    np.testing.assert_array_equal(Image.open(tmp_path / "grey.png").convert("L"), expected)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--sweeps", 5], "--sweeps applies only with --method mpm"),
        (["--method", "mpm", "-k", "jarvis"], "--kernel applies only with --method exact"),
        (["--serpentine"], "--serpentine applies only with a --kernel"),
        (["--method", "mpm", "--levels", 1], "levels must be at least 2"),
    ],
)
def test_a_bad_option_is_one_line(spinsift, dots, tmp_path, words, message):
    result = spinsift("restore", dots, "-o", tmp_path / "grey.png", *words)
    assert result.exit_code == 2
    assert result.stderr.startswith(f"error: {message}")
    assert len(result.stderr.splitlines()) == 1
