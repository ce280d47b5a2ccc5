import io
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from spinsift.halftone import dither, pack
from spinsift.io import read_image, read_pages

RGB = np.random.default_rng(0).integers(0, 256, (30, 45, 3), dtype=np.uint8)


@pytest.fixture(autouse=True)
def _photo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(RGB).save("in.png", dpi=(254, 127))


@pytest.mark.parametrize(
    ("words", "options"),
    [
        ("", {}),
        (
            "-k stucki --serpentine --strength .8",
            {"kernel": "stucki", "serpentine": True, "strength": 0.8},
        ),
        ("-k 0,0,2;1,1,0 -l 7", {"kernel": "sierra-lite", "levels": 7}),
        ("-k blue-noise -l 16 --linear", {"kernel": "blue-noise", "levels": 16, "linear": True}),
        (
            "--gamma 2 --white-point 240 --dot-gain .1",
            {"gamma": 2, "white_point": 240, "dot_gain": 0.1},
        ),
        ("-p spectra6 --no-fit-range", {"palette": "spectra6", "fit_range": False}),
        ("-p spectra6 --codes", {"palette": "spectra6", "output": "codes"}),
        ("-p #000,white,#f00", {"palette": "black-white-red"}),
    ],
)
def test_the_command_gives_the_functions_bits(spinsift, words, options):
    assert spinsift("dither", "in.png", "-o", "out.png", *words.split()).exit_code == 0
    np.testing.assert_array_equal(read_image("out.png"), dither(RGB, **options))
    assert Image.open("out.png").info["dpi"] == pytest.approx((254, 127))


def test_packed_codes_for_a_device(spinsift):
    spinsift(
        "dither", "in.png", "-o", "label.bin", "--invert", "--bit-order", "little", "--align", 4
    )
    expected = pack(dither(RGB), invert=True, bit_order="little", align=4)
    assert Path("label.bin").read_bytes() == expected.tobytes()
    Path("panel.txt").write_text("#000000 5\n#ffffff 2\n#ff0000 9\n")
    spinsift("dither", "in.png", "-o", "panel.bin", "-p", "panel.txt")
    codes = np.uint8([5, 2, 9])[dither(RGB, palette="black-white-red", output="codes")]
    assert Path("panel.bin").read_bytes() == pack(codes, bits=4, blank=2).tobytes()


def test_rotation_is_clockwise_and_turns_the_dpi(spinsift):
    spinsift("dither", "in.png", "-o", "out.png", "--rotate", 90)
    np.testing.assert_array_equal(read_image("out.png"), dither(np.rot90(RGB, -1)))
    assert Image.open("out.png").info["dpi"] == pytest.approx((127, 254))


@pytest.mark.parametrize("mode", ["L", "RGB", "I;16"])
@pytest.mark.parametrize(
    ("fit", "dark"), [("pad", (20, 40)), ("crop", (40, 40)), ("center", (10, 20))]
)
def test_fitting_a_panel(spinsift, mode, fit, dark):
    Image.new(mode, (20, 10)).save("black.png")
    spinsift("dither", "black.png", "-o", "out.pbm", "--size", "40x40", "--fit", fit)
    margins = [((40 - side) // 2,) for side in dark]
    expected = np.pad(np.zeros(dark), margins, constant_values=255)
    np.testing.assert_array_equal(read_image("out.pbm"), expected)


@pytest.mark.parametrize(
    ("words", "size"), [("90x", (90, 60)), ("x7", (10, 7)), ("64x --fit center", (64, 30))]
)
def test_one_side_of_a_size_follows_the_image(spinsift, words, size):
    spinsift("dither", "in.png", "-o", "out.tif", "--dpi", "203.2", "--size", *words.split())
    with Image.open("out.tif") as label:
        assert (label.size, label.info["dpi"]) == (size, pytest.approx((203.2, 203.2)))


def test_the_frames_of_an_animated_png_go_to_files_that_are_named(spinsift):
    Image.fromarray(RGB).save("film.png", save_all=True, append_images=[Image.fromarray(~RGB)])
    result = spinsift("dither", "film.png", "-o", "out.png")
    assert "2 pages went to out-1.png to out-2.png" in result.stderr
    np.testing.assert_array_equal(read_image("out-2.png"), dither(~RGB))


def test_every_page_is_dithered(spinsift):
    pages = [Image.fromarray(RGB[at:, :, at]) for at in range(3)]
    pages[0].save("scan.tif", save_all=True, append_images=pages[1:], dpi=(204, 98))
    expected = [page.convert("1").tobytes() for page in pages]
    spinsift("dither", "scan.tif", "-o", "out")
    found = list(read_pages("out/scan.tif"))
    assert [page.tobytes() for page in found] == expected
    assert {(page.info["compression"], page.info["dpi"]) for page in found} == {
        ("group4", (204, 98))
    }
    spinsift("dither", "scan.tif", "-o", "page.pbm")
    assert [Image.open(f"page-{number}.pbm").tobytes() for number in (1, 2, 3)] == expected


def test_the_exit_status_tells_of_bad_files(spinsift):
    Path("bad\x1b[2J.png" if sys.platform != "win32" else "bad.png").write_text("no")
    result = spinsift("dither", *Path().glob("bad*"), "missing.png", "in.png", "-o", "out")
    assert (result.exit_code, [path.name for path in Path("out").iterdir()]) == (1, ["in.png"])
    assert "is not an image" in result.stderr
    assert "missing.png: No such file" in result.stderr
    assert "\x1b" not in result.stderr
    assert spinsift("dither", "missing.png", "-o", "out.png").exit_code == 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-o in.png --force", "is an input"),
        ("-o old.png", "use --force"),
        ("-o out.jpg", "smear"),
        ("-o out.xyz", "must end in one of"),
        ("-o out.pbm -l 4", "only black and white"),
        ("-o out.png --gamma 0", "gamma must be above 0"),
        ("-o out.png -k floid", "kernel must be one of"),
        ("-o out.png -p acep", "neither a file nor one of"),
        ("-o out.png --invert", "only to .bin"),
        ("-o out.bin -l 16 --bits 2", "need 4"),
        ("-o out.png --size 99999x99999", "too large"),
    ],
)
def test_mistakes_are_one_line_and_write_nothing(spinsift, words, message):
    Path("old.png").write_text("old")
    result = spinsift("dither", "in.png", *words.split())
    assert (result.exit_code, result.stderr.count("\n"), message in result.stderr) == (2, 1, True)
    assert sorted(path.name for path in Path().iterdir()) == ["in.png", "old.png"]


def test_a_pipe_in_and_out(spinsift):
    result = spinsift(
        "dither", "-", "-o", "-", "--format", "pbm", stdin=Path("in.png").read_bytes()
    )
    np.testing.assert_array_equal(Image.open(io.BytesIO(result.stdout_bytes)), dither(RGB) > 0)


def test_a_batch_on_threads_imports_neither_numpy_nor_joblib():
    Image.fromarray(RGB[::-1]).save("other.tif")
    script = (
        "import sys; from spinsift.cli import main;"
        "main('dither in.png other.tif -o out -j 2 -p acep7'.split(), standalone_mode=False);"
        "assert not {'numpy', 'joblib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    np.testing.assert_array_equal(read_image("out/other.tif"), dither(RGB[::-1], palette="acep7"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_ctrl_c_stops_a_batch_and_leaves_only_whole_files():
    Path("many").mkdir()
    Image.fromarray(np.tile(RGB, (30, 30, 1))).save("large.bmp")
    for number in range(400):
        Path(f"many/{number}.bmp").hardlink_to("large.bmp")
    words = "dither many -o out -j 2 -p web --serpentine"
    # A shell's background jobs inherit SIGINT as ignored.
    listening = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    command = [sys.executable, "-m", "spinsift", *words.split()]
    with subprocess.Popen(command, preexec_fn=listening) as process:
        while not any(Path().glob("out/*.png")) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
    written = list(Path("out").iterdir())
    assert (process.returncode, len(written) < 100) == (130, True)
    assert {read_image(path).shape for path in written} == {(900, 1350, 3)}
