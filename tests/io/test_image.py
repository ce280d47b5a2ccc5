import gzip
import io
import struct
import warnings
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps, TiffImagePlugin, features

from spinsift.halftone import Palette, dither
from spinsift.io import read_image, read_pages, read_palette, write_image

RGB = np.random.default_rng(0).integers(0, 256, (23, 37, 3), dtype=np.uint8)
GREY = RGB[..., 0].copy()
DOTS = dither(GREY)


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp", "gif", "pnm", "PNG"])
@pytest.mark.parametrize(
    "options", [{}, {"levels": 3}, {"levels": 4}, {"levels": 16}, {"palette": "acep7"}], ids=str
)
def test_halftones_come_back_as_they_were_written(tmp_path, suffix, options):
    path = tmp_path / f"dots.{suffix}"
    for source in (RGB, Image.fromarray(RGB)):
        write_image(dither(source, **options), path)
        np.testing.assert_array_equal(read_image(path), dither(RGB, **options))


@pytest.mark.parametrize("image", [GREY, RGB, GREY * np.uint16(251)], ids=["grey", "rgb", "deep"])
@pytest.mark.parametrize("suffix", ["png", "tif", "pnm"])
def test_photographs_come_back_as_they_were_written(tmp_path, suffix, image):
    write_image(image, tmp_path / f"photo.{suffix}")
    found = read_image(tmp_path / f"photo.{suffix}")
    np.testing.assert_array_equal(found, image, strict=True)
    assert found.flags.writeable


@pytest.mark.parametrize(
    ("options", "depth", "colour_type"),
    [({}, 1, 0), ({"levels": 4}, 2, 0), ({"levels": 16}, 4, 0), ({"palette": "acep7"}, 4, 3)],
)
def test_a_png_has_the_least_depth(tmp_path, options, depth, colour_type):
    write_image(dither(RGB, **options), tmp_path / "dots.png")
    assert tuple((tmp_path / "dots.png").read_bytes()[24:26]) == (depth, colour_type)


def test_a_png_of_several_blocks(tmp_path):
    tall = np.tile(dither(GREY, levels=16), (60, 50))
    write_image(tall, tmp_path / "tall.png")
    np.testing.assert_array_equal(Image.open(tmp_path / "tall.png"), tall)


@pytest.mark.parametrize("kernel", ["floyd-steinberg", "bayer", "blue-noise"])
def test_a_png_is_about_as_small_as_either_of_zlibs_quick_ways(tmp_path, examples, kernel):
    dots = dither(np.tile(read_image(examples / "astronaut.jpg"), (1, 2, 1)), kernel=kernel)
    write_image(dots, tmp_path / "dots.png")
    rows = np.pad(np.packbits(dots, axis=1), [(0, 0), (1, 0)]).tobytes()
    runs = zlib.compressobj(1, strategy=zlib.Z_RLE)
    least = min(len(zlib.compress(rows, 1)), len(runs.compress(rows) + runs.flush()))
    assert (tmp_path / "dots.png").stat().st_size < 1.15 * least


def strips_of(path):
    tags, content = Image.open(path).tag_v2, path.read_bytes()
    return [content[at : at + size] for at, size in zip(tags[273], tags[279], strict=True)]


@given(
    st.tuples(st.integers(1, 9), st.integers(1, 140))
    | st.tuples(st.sampled_from([1, 3, 200]), st.integers(2500, 6000)),
    st.sampled_from([0, 0.0003, 0.01, 0.1, 0.5, 1]),
    st.integers(0, 2**32),
)
def test_group_4_is_libtiffs_code(tmp_path_factory, shape, changes, seed):
    generator, folder = np.random.default_rng(seed), tmp_path_factory.getbasetemp()
    bits = np.logical_xor.accumulate(generator.random(shape) < changes, axis=1)
    bits[1::2] = np.roll(bits[:-1:2], seed % 9 - 4, axis=1)
    write_image(bits, ours := folder / "ours.tif")
    np.testing.assert_array_equal(Image.open(ours), bits)
    rows_each = {278: Image.open(ours).tag_v2[278]}
    Image.fromarray(bits).save(folder / "theirs.tif", compression="group4", tiffinfo=rows_each)
    assert strips_of(ours) == strips_of(folder / "theirs.tif")


def test_pages_of_several_strips(tmp_path):
    pages = [np.tile(DOTS, (40, 20)), np.tile(DOTS.T, (50, 30))]
    write_image(pages, tmp_path / "pages.tif")
    for found, page in zip(read_pages(tmp_path / "pages.tif"), pages, strict=True):
        np.testing.assert_array_equal(found, page > 0)


def test_a_pbm_is_what_pillow_writes(tmp_path):
    write_image(DOTS, tmp_path / "ours.pbm")
    Image.fromarray(DOTS > 0).save(tmp_path / "theirs.pbm")
    assert (tmp_path / "ours.pbm").read_bytes() == (tmp_path / "theirs.pbm").read_bytes()


def test_a_blank_page_in_colour_can_be_a_pbm(tmp_path):
    write_image(np.full((2, 8, 3), 255), tmp_path / "blank.pbm")
    assert (tmp_path / "blank.pbm").read_bytes() == b"P4\n8 2\n\0\0"


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp"])
def test_both_dpi_values_are_kept(tmp_path, suffix):
    Image.fromarray(GREY).save(tmp_path / "scan.tif", dpi=(204, 98))
    (page,) = read_pages(tmp_path / "scan.tif")
    write_image(dither(page), tmp_path / f"dots.{suffix}")
    assert Image.open(tmp_path / f"dots.{suffix}").info["dpi"] == pytest.approx((204, 98), abs=0.02)


def test_no_dpi_is_made_up(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "scan.tif")
    assert "dpi" not in next(read_pages(tmp_path / "scan.tif")).info


def test_each_page_of_a_tiff_has_its_own_size_compression_and_dpi(tmp_path):
    pages = [Image.fromarray(DOTS > 0), Image.fromarray(GREY.T), Image.fromarray(DOTS[:5] > 0)]
    pages[0].info["dpi"], pages[1].info["dpi"] = (204, 98), (300, 300)
    write_image(pages, path := tmp_path / "pages.tif")
    found = list(read_pages(path))
    assert [page.tobytes() for page in found] == [page.tobytes() for page in pages]
    assert [page.info.get("dpi") for page in found] == [(204, 98), (300, 300), None]
    assert [page.info["compression"] == "group4" for page in found[:2]] == [True, False]
    np.testing.assert_array_equal(read_image(path, page=1), GREY.T)
    with pytest.warns(UserWarning, match="has 3 pages"):
        read_image(path)
    with pytest.raises(ValueError, match="no page 3"):
        read_image(path, page=3)


def test_previews_are_not_pages(tmp_path):
    image, preview = Image.fromarray(GREY), Image.fromarray(GREY[::4, ::4])
    preview.encoderinfo = {"tiffinfo": {254: 1}}
    image.save(tmp_path / "scan.tif", save_all=True, append_images=[preview])
    image.save(tmp_path / "phone.jpg", "MPO", save_all=True, append_images=[preview])
    for name in ("scan.tif", "phone.jpg"):
        assert [page.size for page in read_pages(tmp_path / name)] == [image.size]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    "options",
    [{"format": "PNG"}, {"format": "TIFF"}, {"format": "TIFF", "compression": "tiff_lzw"}],
    ids=str,
)
def test_orientation_is_applied_once(tmp_path, options, orientation):
    image = Image.fromarray(GREY)
    image.getexif()[274] = orientation
    image.save(tmp_path / "turned", exif=image.getexif(), dpi=(254, 127), **options)
    (page,) = read_pages(tmp_path / "turned")
    for source in (page, Image.open(tmp_path / "turned")):
        np.testing.assert_array_equal(dither(source, levels=256), ImageOps.exif_transpose(image))
    assert page.info["dpi"] == pytest.approx((127, 254) if orientation > 4 else (254, 127))


def test_either_polarity_of_tiff_reads_the_same(tmp_path):
    Image.fromarray(DOTS > 0).save(tmp_path / "fax.tif", compression="group4", tiffinfo={262: 0})
    np.testing.assert_array_equal(read_image(tmp_path / "fax.tif"), DOTS)
    Image.fromarray(65535 - GREY * np.uint16(257)).save(tmp_path / "film.tif", tiffinfo={262: 0})
    np.testing.assert_array_equal(read_image(tmp_path / "film.tif"), GREY * np.uint16(257))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"P2\r\n# saved on Windows\r\n3 1\r\n3\r\n\r\n0 1 3\r\n", [0, 85, 255]),
        (b"P1\n3 1\n1 0\n1\n", [0, 255, 0]),
        (b"P5 2 1 65535\n\0\x01\0\xc8", [1, 200]),
        (b"P5 2 1 1023\n\0\0\x03\xff", [0, 65535]),
    ],
)
def test_netpbm_files_keep_their_tone(tmp_path, content, expected):
    (tmp_path / "image.pgm").write_bytes(content)
    (tmp_path / "image.pgm.gz").write_bytes(gzip.compress(content))
    assert read_image(tmp_path / "image.pgm").tolist() == [expected]
    assert read_image(tmp_path / "image.pgm.gz").tolist() == [expected]


def write_samples(path, values):
    """Write a row of greys as a compressed TIFF of their own type and byte order."""
    tags = TiffImagePlugin.ImageFileDirectory_v2(prefix=b"MM" if ">" in values.dtype.str else b"II")
    strip = zlib.compress(values.tobytes())
    tags.update({256: len(values), 257: 1, 258: 8 * values.itemsize, 259: 8, 262: 1, 273: 0})
    tags.update({279: len(strip), 339: "uif".index(values.dtype.kind) + 1})
    with path.open("wb") as file:
        tags.save(file)
        file.write(strip)


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        ([0, 2**31, 2**32 - 1], "<u4", [0, 32768, 65535]),
        ([0, 2**29, 2**30], "<u4", [0, 8192, 16384]),
        ([-(2**15), 0, 2**15 - 1], "<i2", [0, 32768, 65535]),
        ([-(2**31), 0, 2**31 - 1], "<i4", [0, 32768, 65535]),
        ([0, 2**30, 2**31 - 1], "<i4", [0, 32768, 65535]),
        ([-(2**15), 0, 2**15 - 1], ">i2", [0, 32768, 65535]),
        ([-(2**31), 0, 2**31 - 1], ">i4", [0, 32768, 65535]),
        ([0, 0.25, 1], ">f4", [0, 16384, 65535]),
        ([-128, 0, 127], "i1", [0, 128, 255]),
        ([0, 128, 255], "<i2", [0, 128, 255]),
        ([0, 128, 65535], "<u4", [0, 128, 65535]),
    ],
)
def test_a_tiff_of_wide_or_signed_samples_keeps_its_tone(tmp_path, values, dtype, expected):
    write_samples(path := tmp_path / "deep.tif", np.array(values, dtype))
    assert read_image(path).tolist() == [expected]
    for page in (Image.open(path), *read_pages(path)):
        np.testing.assert_array_equal(
            dither(page, levels=256), dither(read_image(path), levels=256)
        )


def test_a_sliver_of_a_wide_range_is_not_read_as_flat(tmp_path):
    write_samples(path := tmp_path / "deep.tif", np.array([0, 2**20 - 1], "<u4"))
    with pytest.raises(ValueError, match="holds 1048575"):
        read_image(path)
    assert np.asarray(dither(Image.open(path), input_levels=2**20)).tolist() == [[False, True]]


@pytest.mark.parametrize(
    ("depth", "colour_type", "row", "key", "expected"),
    [
        (2, 0, "60", "0001", [255, 170]),
        (4, 0, "5a", "000a", [85, 255]),
        (8, 0, "0355", "0003", [255, 85]),
        (16, 2, "1234" * 3 + "3412" * 3, "1234" * 3, [255, 0x34]),
    ],
)
def test_a_pngs_transparent_colour_counts_at_any_depth(
    tmp_path, depth, colour_type, row, key, expected
):
    chunks = [
        b"IHDR" + struct.pack(">IIBBxxx", 2, 1, depth, colour_type),
        b"tRNS" + bytes.fromhex(key),
        b"IDAT" + zlib.compress(bytes.fromhex("00" + row)),
        b"IEND",
    ]
    framed = ((len(c) - 4).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in chunks)
    (path := tmp_path / "keyed.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
    assert np.atleast_3d(read_image(path))[0, :, 0].tolist() == expected
    with Image.open(path) as image:
        for _ in range(2):
            assert np.asarray(dither(image, levels=256)).tolist() == [expected]


def encoded(format, **options):
    Image.fromarray(GREY).save(file := io.BytesIO(), format, **options)
    return file.getvalue()


FILES = {format: encoded(format) for format in ("PNG", "JPEG", "TIFF", "PPM", "BMP", "GIF")}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"a,b\n1,2\n", "is not an image"),
        *[(content[: len(content) * 3 // 4], "truncated") for content in FILES.values()],
        (b"P5 90000 90000 255\n", "too large"),
    ],
    ids=["empty", "table", *FILES, "huge"],
)
def test_bad_files_are_named(tmp_path, content, message):
    (tmp_path / "bad.png").write_bytes(content)
    with pytest.raises(ValueError, match=f"bad.png.*{message}"):
        read_image(tmp_path / "bad.png")


@pytest.mark.skipif(not features.check("avif"), reason="Pillow was built without AVIF")
def test_a_decoders_own_kind_of_error_is_named_too(tmp_path):
    header, mark, data = encoded("AVIF").partition(b"mdat")
    (tmp_path / "bad.avif").write_bytes(header + mark + bytes(len(data)))
    with pytest.raises(ValueError, match=r"bad\.avif.*damaged"):
        read_image(tmp_path / "bad.avif")


def test_deep_planes_that_pillow_would_scramble_are_refused(tmp_path):
    # One pixel: size, depth, RGB, where its three planes lie, and that they are separate.
    tags = TiffImagePlugin.ImageFileDirectory_v2()
    tags.update({256: 1, 257: 1, 258: (16,) * 3, 262: 2, 273: (0, 2, 4), 277: 3, 284: 2})
    with (tmp_path / "planes.tif").open("wb") as file:
        tags.save(file)
        file.write(b"\0\x80" * 100)
    with pytest.raises(ValueError, match="save it interleaved"):
        read_image(tmp_path / "planes.tif")


@pytest.mark.filterwarnings("ignore")
def test_a_truncated_tiff_never_loses_pages_quietly(tmp_path):
    write_image([DOTS[:2]] * 3, path := tmp_path / "fax.tif", dpi=200)
    content = path.read_bytes().rstrip(b"\0")
    for length in range(1, len(content), 7):
        path.write_bytes(content[:length])
        with pytest.raises(ValueError, match=r"fax\.tif"):
            list(read_pages(path))


def test_a_truncated_gif_never_loses_frames_quietly(tmp_path):
    first, *rest = (Image.fromarray(GREY[row : row + 1, :3]) for row in range(3))
    first.save(path := tmp_path / "film.gif", save_all=True, append_images=rest)
    content = path.read_bytes()
    assert len(list(read_pages(path))) == 3
    for length in range(1, len(content)):
        path.write_bytes(content[:length])
        with pytest.raises(ValueError, match=r"film\.gif.*truncated"):
            list(read_pages(path))


@given(st.sampled_from(list(FILES.values())), st.integers(0, 200), st.binary(max_size=4))
def test_any_damage_gives_an_image_or_a_message(tmp_path_factory, content, at, patch):
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(content[:at] + patch + content[at + max(len(patch), 1) :])
    try:
        with warnings.catch_warnings(action="ignore"):
            assert read_image(path).dtype in (np.uint8, np.uint16)
    except ValueError as error:
        assert "damaged" in str(error)  # noqa: PT017


@pytest.mark.parametrize(
    ("image", "name", "message"),
    [
        (GREY, "out.pbm", "only black and white"),
        (RGB, "out.pgm", "only greys"),
        (Image.fromarray(DOTS > 0), "out.jpg", "smear"),
        ([DOTS, DOTS], "out.png", "only one page"),
        (np.zeros((70_000, 1), np.uint8), "out.gif", "too large for GIF"),
        (DOTS, "out.doc", "must end in one of"),
        (np.zeros((0, 3), np.uint8), "out.png", "3 x 0 pixels"),
    ],
)
def test_a_refused_image_leaves_the_old_file(tmp_path, image, name, message):
    (tmp_path / name).write_text("old")
    with pytest.raises(ValueError, match=message):
        write_image(image, tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


COLORS = [(32, 32, 32), (200, 200, 192), (144, 24, 24)]


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("202020\nC8C8C0\n901818", None),
        ("# measured\n\n#202020 0  # black\n#c8c8c0 1\n#901818 0x3\n", [0, 1, 3]),
        ("name,r,g,b,code\nblack,32,32,32,0\nwhite,200,200,192,1\nred,144,24,24,3\n", [0, 1, 3]),
        ("code;B;G;R\n0;32;32;32\n1;192;200;200.0\n3;24;24;144", [0, 1, 3]),
        ("#202020;#000\n#c8c8c0;#fff\n#901818;#f00", ["black", "white", "red"]),
        ("GIMP Palette \nName: 3\n#\n 32 32 32\tInk 1\n200 200 192 facade\n144 24 24\n", None),
        ('{"colors": ["#202020", [200, 200, 192], "#901818"], "codes": [0, 1, 3]}', [0, 1, 3]),
    ],
)
@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_palette_files(tmp_path, text, codes, encoding, end):
    (tmp_path / "panel").write_text(text, encoding, newline=end)
    assert read_palette(tmp_path / "panel") == Palette(COLORS, codes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#000000\n#fffff\n#ff0000", "line 2"),
        ("#000000\nffffgg\n#ff0000", "line 2"),
        ("fffffg\n000000\nff0000", "line 1"),
        ("#000000 0\n#ffffff", "some colours have a code"),
        ("0 0 0\n255 255 256", "at most 255"),
        ("0 0 0\n0.5 0.5 0.5", "line 2"),
        ("GIMP Palette\n0 0 0\n255 255\n9 9 9", "line 3"),
        ("[1, 2", "not a palette"),
    ],
)
def test_bad_palette_files_are_named(tmp_path, text, message):
    (tmp_path / "panel").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_palette(tmp_path / "panel")


@given(st.text('0123456789abcdef#x ,;\n[]{}"', max_size=40))
def test_any_text_is_a_palette_or_refused(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "palette"
    path.write_text(text)
    try:
        assert len(read_palette(path).colors) >= 2
    except ValueError as error:
        assert str(path) in str(error)  # noqa: PT017
