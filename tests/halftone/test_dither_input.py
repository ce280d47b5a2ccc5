import io
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image, ImageCms, ImageOps

from spinsift.halftone import Palette, dither

RGBA = np.random.default_rng(0).integers(0, 256, (37, 53, 4), dtype=np.uint8)
RGB, GREY = RGBA[..., :3].copy(), RGBA[..., 0].copy()
OPTIONS = [{}, {"kernel": "jarvis", "levels": 5, "gamma": 1.3}, {"palette": "acep7"}]


def reopened(image, format, **options):
    image.save(file := io.BytesIO(), format, **options)
    return Image.open(file)


def values(image):
    return np.asarray(image.convert("RGB" if image.mode == "P" else "L"))


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("image", [GREY, RGB, RGBA], ids=["grey", "rgb", "rgba"])
def test_every_type_and_layout_of_array_gives_the_same_bits(image, options):
    deep = image.astype(np.uint16) * 257
    for same in [
        image.tolist(),
        image.astype(np.int32),
        np.asfortranarray(image),
        np.repeat(image, 2, axis=1)[:, ::2],
        image[::-1].copy()[::-1],
        np.broadcast_to(image, image.shape),
        deep,
        deep.astype(">u2"),
        unaligned(deep),
        image / 255,
        (image / 255).astype(np.float32),
    ]:
        np.testing.assert_array_equal(dither(same, **options), dither(image, **options))


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize(
    "image",
    [
        Image.fromarray(GREY),
        Image.fromarray(GREY).convert("LA"),
        Image.fromarray(GREY).convert("P"),
        Image.fromarray(GREY).convert("RGB"),
        Image.fromarray(GREY).convert("CMYK"),
        Image.fromarray(GREY).convert("YCbCr"),
        Image.fromarray(GREY).convert("HSV"),
        Image.fromarray(GREY).convert("I"),
        Image.fromarray(GREY).convert("F"),
        Image.fromarray(GREY.astype(np.uint16) * 257),
        Image.fromarray(GREY.astype(np.int32) * 257),
        Image.fromarray((GREY / 255).astype(np.float32)),
        Image.frombytes("I;16B", GREY.shape[::-1], GREY.repeat(2).tobytes()),
    ],
    ids=lambda image: image.mode,
)
def test_every_mode_keeps_its_tone(image, options):
    np.testing.assert_array_equal(values(dither(image, **options)), dither(GREY, **options))


def test_a_large_pillow_image_gives_pillows_bits():
    image = Image.fromarray(np.tile(GREY, (60, 40)))
    assert dither(image).tobytes() == image.convert("1").tobytes()


@pytest.mark.parametrize("image", [RGB, RGBA, GREY * np.uint16(251)], ids=["rgb", "rgba", "deep"])
def test_a_large_pillow_image_gives_its_arrays_bits(image):
    image, options = np.tile(image, (40, 28, 1)[: image.ndim]), {"palette": "acep7"}
    found = dither(Image.fromarray(image), output="codes", **options)
    np.testing.assert_array_equal(found, dither(image, output="codes", **options))


def test_sixteen_bits_give_tones_between_those_of_eight():
    means = [
        dither(np.full((200, 200), 25700 + n, np.uint16), levels=256).mean() for n in (64, 193)
    ]
    assert means == pytest.approx([100.25, 100.75], abs=0.02)


def test_input_levels_name_the_white():
    expected = dither(GREY // 64 * 85)
    for image in (GREY // 64, (GREY // 64).astype(float), (GREY // 64).astype(np.uint16)):
        np.testing.assert_array_equal(dither(image, input_levels=4), expected)
    pillow = dither(Image.fromarray(GREY // 64), input_levels=4)
    np.testing.assert_array_equal(values(pillow), expected)
    twelve_bits = np.full((200, 200), 1024, np.uint16)
    assert dither(twelve_bits, input_levels=4096).mean() == pytest.approx(63.8, abs=1)


@pytest.mark.parametrize("levels", [3, 7, 11, 101, 255])
def test_an_image_that_has_the_wanted_levels_keeps_them(levels):
    image = np.tile(np.arange(levels).repeat(20), (20, 1))
    found = dither(image, input_levels=levels, levels=levels, output="codes")
    np.testing.assert_array_equal(found, image)


def test_a_profile_left_over_from_rgb_is_not_applied_to_cmyk():
    image = Image.fromarray(RGB)
    image.info["icc_profile"] = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    np.testing.assert_array_equal(values(dither(image.convert("CMYK"))), dither(RGB))


def test_bilevel_input_is_unchanged():
    image = Image.fromarray(GREY).convert("1")
    np.testing.assert_array_equal(dither(np.asarray(image)), values(image))
    assert dither(image, kernel="stucki").tobytes() == image.tobytes()


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("background", ["white", "black", (200, 30, 90)], ids=str)
def test_transparency_is_laid_over_the_background(background, options):
    layer, flat = Image.fromarray(RGBA), Image.new("RGB", RGBA.shape[1::-1], background)
    flat.paste(layer, mask=layer)
    expected = dither(np.asarray(flat), **options)
    options = options if background == "white" else {"background": background, **options}
    np.testing.assert_array_equal(dither(RGBA, **options), expected)
    np.testing.assert_array_equal(values(dither(layer, **options)), expected)


def test_every_kind_of_transparency_is_white_by_default():
    keyed = [Image.new(mode, (9, 9)) for mode in ("1", "L", "P", "RGB", "I;16")]
    images = [reopened(i, "PNG", transparency=(0, 0, 0) if i.mode == "RGB" else 0) for i in keyed]
    for image in images + [Image.new(mode, (9, 9)) for mode in ("LA", "La", "PA", "RGBa")]:
        assert values(dither(image)).min() == 255, image.mode
    assert dither(np.zeros((9, 9, 2), np.uint8)).min() == 255


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_and_turns_the_dpi(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    image = reopened(Image.fromarray(RGB), "JPEG", exif=exif, dpi=(200, 100))
    halftone = dither(image)
    assert halftone.tobytes() == ImageOps.exif_transpose(image).convert("L").convert("1").tobytes()
    assert halftone.info == {"dpi": (100, 200) if orientation > 4 else (200, 100)}
    assert (image.size, image.info["dpi"]) == (RGB.shape[1::-1], (200, 100))


@pytest.mark.parametrize(
    ("options", "mode"),
    [
        ({}, "1"),
        ({"levels": 4}, "L"),
        ({"output": "codes"}, "L"),
        ({"palette": "spectra6"}, "P"),
        ({"palette": Palette(["navy", "gold"], ["black", "white"]), "output": "codes"}, "RGB"),
    ],
)
def test_a_pillow_image_gives_one_that_can_be_drawn_on(options, mode):
    halftone = dither(Image.fromarray(RGB), **options)
    assert (halftone.mode, halftone.size, halftone.readonly) == (mode, RGB.shape[1::-1], 0)


@pytest.mark.parametrize(("codes", "indexes"), [([6, 0, 3], [6, 0, 3]), ([1, 0, 1], [0, 1, 2])])
def test_the_indexes_of_mode_p_are_the_codes_if_those_are_distinct(codes, indexes):
    panel = Palette(["white", "black", "red"], codes)
    halftone = dither(Image.fromarray(np.uint8([panel.colors])), palette=panel)
    assert np.asarray(halftone).tolist() == [indexes]
    np.testing.assert_array_equal(values(halftone), [panel.colors])


def test_a_palette_can_come_from_an_image_and_pickles():
    palette = Palette.preset("spectra6")
    holder = dither(Image.fromarray(RGB), palette=palette)
    np.testing.assert_array_equal(dither(RGB, palette=holder), values(holder))
    assert pickle.loads(pickle.dumps(palette)) == palette


@pytest.mark.parametrize("shape", [(0, 0), (0, 5), (5, 0), (1, 1), (1, 3000), (3000, 1)])
@pytest.mark.parametrize("options", [*OPTIONS, {"serpentine": True}, {"kernel": "bayer"}], ids=str)
def test_empty_and_thin_images(shape, options):
    halftone = dither(np.full(shape, 255, np.uint8), **options)
    assert halftone.shape[:2] == shape
    assert np.all(halftone == 255)
    assert dither(Image.new("L", shape[::-1]), **options).size == shape[::-1]


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.full((2, 2), 200.0), "holds 200.0, where .* white is 1; .* input_levels=256"),
        ([[0, 300]], "holds 300"),
        ([[0, -1]], "holds -1"),
        ([[0.0, np.nan]], "holds nan"),
        (np.zeros(5), r"not \(5,\)"),
        (np.zeros((3, 8, 8)), "1 to 4 channels"),
        ("photo.png", "or a Pillow image, not str"),
        (np.broadcast_to(np.uint8(0), (70_000, 70_000)), "too large: 70000 x 70000"),
    ],
)
def test_bad_images_are_named(image, message):
    with pytest.raises((ValueError, TypeError), match=message):
        dither(image)


numbers = st.floats() | st.integers() | st.floats(0, 1) | st.none()
matrices = arrays.arrays(float, arrays.array_shapes(min_side=0, max_side=5), elements=st.floats())
scalars = numbers | st.booleans() | st.sampled_from(["web", "bayer", "stucki", "red"])
SCALAR_OPTIONS = "strength gamma black_point white_point dot_gain levels input_levels serpentine"
hostile_options = st.dictionaries(
    st.sampled_from(SCALAR_OPTIONS.split()), scalars, max_size=2
) | st.dictionaries(
    st.sampled_from(["kernel", "thresholds", "palette", "background"]),
    scalars | matrices,
    max_size=1,
)


@given(
    arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, max_dims=4, min_side=0))
    | st.just(RGB),
    hostile_options,
)
def test_anything_is_dithered_or_refused(image, options):
    try:
        halftone = dither(image, **options)
    except (ValueError, TypeError) as error:
        assert any(name in str(error) for name in ("image", *options))  # noqa: PT017
    else:
        assert (halftone.dtype, halftone.shape[:2]) == (np.uint8, image.shape[:2])
