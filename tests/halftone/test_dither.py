import hashlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from spinsift.halftone import Palette, dither
from tests.reference import dithering as reference
from tests.support import assert_same_everywhere

KERNELS = list(reference.KERNELS)
MASKS = ["bayer", "bayer2", "bayer4", "bayer16", "blue-noise"]


def noise(shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, dtype=np.uint8)


def flat(value, side=128):
    return np.full((side, side, *np.shape(value)), value, np.uint8)


def pillows_bits(image):
    return np.asarray(Image.fromarray(image).convert("L").convert("1").convert("L"))


# Small, or crossing the edge of a band of rows, of a row's segments or of a strip of columns.
shapes = st.one_of(
    st.tuples(st.integers(1, 30), st.integers(1, 20)),
    st.tuples(st.integers(1, 6), st.integers(120, 140)),
    st.tuples(st.integers(60, 135), st.integers(1, 9)),
    st.tuples(st.integers(1, 3), st.integers(1010, 1040)),
)
seeds = st.integers(0, 2**32)
strengths = st.sampled_from([1.0, 1.0, 0.8, 0.3, 0.0])
level_counts = st.sampled_from([2, 3, 4, 5, 8, 16, 100, 256])
colours = st.tuples(*[st.integers(0, 255) | st.sampled_from([0, 255])] * 3)
palettes = st.lists(colours, min_size=1, max_size=40).map(
    lambda rest: [(255, 0, 9), *rest, (0,) * 3]
)


@st.composite
def custom_kernels(draw):
    """Numerators that sum to a prime, which is then the only divisor that makes them whole."""
    rows, reach = draw(st.integers(2, 5)), draw(st.integers(0, 4))
    divisor, width = draw(st.sampled_from([67, 101, 127])), 2 * reach + 1
    cells = draw(st.lists(st.integers(reach + 1, rows * width - 1), min_size=2, max_size=40))
    numerators = np.bincount(np.resize(cells, divisor), minlength=rows * width)
    if np.count_nonzero(numerators) == 1:
        numerators, divisor = numerators // divisor * 16, 16
    return numerators.reshape(rows, width).tolist(), divisor


@given(st.integers(1, 200), st.integers(1, 1300), seeds, st.sampled_from([(), (3,)]))
def test_the_default_gives_pillows_bits(height, width, seed, channels):
    image = noise((height, width, *channels), seed)
    np.testing.assert_array_equal(dither(image), pillows_bits(image))


def test_pillows_bits_hold_for_a_photograph_at_every_level_and_thread_count(examples):
    photograph = np.tile(np.asarray(Image.open(examples / "astronaut.jpg").convert("L")), (3, 6))
    np.testing.assert_array_equal(dither(photograph), pillows_bits(photograph))
    assert_same_everywhere(lambda n_jobs: dither(photograph, n_jobs=n_jobs))


@given(shapes, seeds, st.sampled_from(KERNELS), level_counts, st.booleans(), strengths)
def test_named_kernels_match_the_reference(shape, seed, kernel, levels, serpentine, strength):
    image, options = noise(shape, seed), {"serpentine": serpentine, "strength": strength}
    expected = reference.diffuse_greys(image, reference.KERNELS[kernel], levels, **options)
    if (kernel, levels, serpentine, strength) == ("floyd-steinberg", 2, False, 1.0):
        expected = pillows_bits(image) // 255
    found = dither(image, kernel=kernel, levels=levels, **options)
    np.testing.assert_array_equal(found, np.take(reference.grey_levels(levels), expected))


def test_a_wavefront_carries_its_errors_from_strip_to_strip():
    image, options = noise((20, 800, 3)), {"kernel": "jarvis", "output": "codes"}
    kernel, colors = reference.KERNELS["jarvis"], Palette.preset("acep7-pure").colors
    expected = reference.diffuse_colors(image, kernel, colors)
    np.testing.assert_array_equal(dither(image, palette=colors, **options), expected)


@given(shapes, seeds, custom_kernels(), st.booleans())
def test_custom_kernels_match_the_reference(shape, seed, kernel, serpentine):
    image = noise(shape, seed)
    found = dither(image, kernel=kernel[0], serpentine=serpentine, output="codes")
    np.testing.assert_array_equal(
        found, reference.diffuse_greys(image, kernel, serpentine=serpentine)
    )


@pytest.mark.parametrize("name", KERNELS)
def test_a_named_kernel_equals_its_matrix(name):
    numerators, divisor = reference.KERNELS[name]
    image = noise((40, 50))
    expected = dither(image, kernel=name)
    np.testing.assert_array_equal(dither(image, kernel=np.divide(numerators, divisor)), expected)


def test_weights_that_are_not_small_fractions_still_keep_tone():
    halftone = dither(flat(77, 256), kernel=[[0, 0, np.pi], [np.e, 2**0.5, 0.1]])
    assert halftone.mean() == pytest.approx(77, abs=1.5)


@given(shapes, seeds, st.sampled_from(KERNELS), palettes, st.booleans())
def test_palettes_match_the_reference(shape, seed, kernel, colors, serpentine):
    image, options = noise((*shape, 3), seed), {"serpentine": serpentine}
    found = dither(image, kernel=kernel, palette=colors, fit_range=False, output="codes", **options)
    expected = reference.diffuse_colors(image, reference.KERNELS[kernel], colors, **options)
    np.testing.assert_array_equal(found, expected)


@given(shapes, seeds, st.sampled_from([2, 4, 8, 16]), level_counts, strengths)
def test_bayer_matches_the_reference(shape, seed, side, levels, strength):
    image = noise(shape, seed)
    found = dither(image, kernel=f"bayer{side}", levels=levels, strength=strength, output="codes")
    expected = reference.order_greys(image, reference.bayer(side), levels, strength)
    np.testing.assert_array_equal(found, expected)


@given(shapes, seeds, st.tuples(st.integers(1, 7), st.integers(1, 7)))
def test_custom_thresholds_match_the_reference(shape, seed, mask_shape):
    image = noise(shape, seed)
    ranks = np.random.default_rng(seed).permutation(np.prod(mask_shape)).reshape(mask_shape)
    found = dither(image, thresholds=ranks, output="codes")
    np.testing.assert_array_equal(found, reference.order_greys(image, ranks))


@given(st.tuples(st.integers(1, 5), st.integers(1, 19)), seeds, palettes)
def test_ordered_colours_match_the_reference(shape, seed, colors):
    image = noise((*shape, 3), seed)
    found = dither(image, kernel="bayer4", palette=colors, fit_range=False, output="codes")
    np.testing.assert_array_equal(found, reference.order_colors(image, reference.bayer(4), colors))


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "stucki", "levels": 5, "linear": True},
        {"kernel": [[0, 0, 0, 0, 0, 1, 0, 0, 2]] + [[1, 0, 0, 0, 1, 0, 0, 0, 1]] * 4},
        {"kernel": "sierra", "serpentine": True},
        {"kernel": "blue-noise", "levels": 4},
        {"palette": "spectra6"},
        {"palette": "cga", "kernel": "jarvis"},
        {"palette": "cga", "serpentine": True},
        {"palette": "web"},
        {"palette": "acep7", "kernel": "bayer"},
    ],
    ids=str,
)
def test_bits_do_not_depend_on_threads_or_simd(options):
    image = noise((200 if "palette" in options else 900, 2500, 3))
    assert_same_everywhere(lambda n_jobs: dither(image, n_jobs=n_jobs, **options))


PINNED = [
    ({}, "d64ddd55c544"),
    ({"kernel": "jarvis"}, "b3e35a8b6f7d"),
    ({"kernel": "stucki"}, "6f83d93f122c"),
    ({"kernel": "burkes"}, "99cbc16bf048"),
    ({"kernel": "sierra"}, "0c3e429a0548"),
    ({"kernel": "sierra-two-row"}, "32dc50325374"),
    ({"kernel": "sierra-lite"}, "27b29b757c5a"),
    ({"kernel": "atkinson"}, "b247f93a2e73"),
    ({"kernel": "bayer"}, "8579133366ab"),
    ({"kernel": "bayer2"}, "efe1a074a994"),
    ({"kernel": "bayer4"}, "6549170cec93"),
    ({"kernel": "bayer16"}, "ae008f6cba76"),
    ({"kernel": "blue-noise"}, "1950dcee8441"),
    ({"serpentine": True}, "e4a627489b8b"),
    ({"levels": 16}, "47be6335424b"),
    ({"levels": 7, "kernel": "sierra", "strength": 0.7}, "ba2a81ce0550"),
    ({"linear": True, "levels": 4}, "0049f3a1ed1c"),
    ({"gamma": 1.8, "black_point": 10, "white_point": 240, "dot_gain": 0.15}, "37b36beb3342"),
    ({"palette": [20, 90, 200]}, "ea92b2a1b136"),
    ({"palette": "acep7"}, "d50f76dfd53c"),
    (
        {"palette": "spectra6", "linear": True, "serpentine": True, "output": "codes"},
        "bed6c9921de2",
    ),
    ({"palette": "cga", "kernel": "blue-noise"}, "4f1aa7ffec81"),
]


@pytest.mark.parametrize(("options", "digest"), PINNED, ids=str)
def test_output_bits_are_pinned(options, digest):
    y, x, channel = np.ogrid[:150, :170, :3]
    image = ((x * (channel + 1) + y * y // 40 + x * y % 7) % 256).astype(np.uint8)
    assert hashlib.sha256(dither(image, **options).tobytes()).hexdigest()[:12] == digest


@pytest.mark.parametrize("serpentine", [False, True])
@pytest.mark.parametrize("kernel", KERNELS[:-1])
def test_flat_greys_keep_their_tone(kernel, serpentine):
    for grey in (1, 2, 3, 5, 9, 64, 127, 128, 200, 250, 253, 254):
        mean = dither(flat(grey, 512), kernel=kernel, serpentine=serpentine).mean()
        assert mean == pytest.approx(grey, abs=2.55)


@pytest.mark.parametrize("kernel", KERNELS + MASKS)
def test_a_halftone_is_left_as_it_is(kernel):
    for options in ({}, {"levels": 7}, {"levels": 16, "linear": True}, {"palette": "acep7-pure"}):
        halftone = dither(noise((70, 70, 3)), **options)
        np.testing.assert_array_equal(dither(halftone, kernel=kernel, **options), halftone)


def test_blue_noise_has_little_power_at_low_frequencies():
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(64), np.fft.fftfreq(64)))
    for grey in (25, 128, 230):
        halftone = dither(flat(grey, 64), kernel="blue-noise")
        power = abs(np.fft.fft2(halftone - halftone.mean())) ** 2
        assert halftone.mean() == pytest.approx(grey, abs=0.2)
        assert power[frequency < 0.12].mean() < power.mean() / 10
        assert power.max() < 25 * power.mean()


@pytest.mark.parametrize(
    ("grey", "options", "expected"),
    [
        (128, {"linear": True}, 0.2159),
        (128, {"gamma": 2}, (128 / 255) ** 2),
        (100, {"black_point": 50, "white_point": 250}, 0.25),
        (77, {"dot_gain": 0.2}, 0.5),
        (179, {"dot_gain": -0.2}, 0.5),
    ],
)
@pytest.mark.parametrize("kernel", ["floyd-steinberg", "blue-noise"])
def test_tone_options(kernel, grey, options, expected):
    mean = dither(flat(grey, 256), kernel=kernel, **options).mean()
    assert mean / 255 == pytest.approx(expected, abs=0.005)


def test_levels_mix_in_linear_light():
    def light(codes):
        return np.where(codes <= 10, codes / 255 / 12.92, ((codes / 255 + 0.055) / 1.055) ** 2.4)

    halftone = dither(flat(128), levels=4, linear=True)
    assert set(np.unique(halftone)) == {85, 170}
    assert light(halftone).mean() == pytest.approx(light(np.array(128)), abs=0.003)


def test_paper_above_the_white_point_has_no_dots_even_beside_text():
    page = noise((200, 200)) // 16 + 240
    page[50:150:7, 20:180] = 90
    halftone = dither(page, white_point=240)
    assert halftone[page >= 240].min() == 255


@pytest.mark.parametrize("palette", ["spectra6", [(30, 30, 30), (180, 180, 180)]])
def test_highlights_survive_a_panel_whose_white_is_grey(palette):
    means = [dither(flat([grey] * 3), palette=palette).mean() for grey in (200, 225, 245, 255)]
    assert np.all(np.diff(means) > 3)
    for solid in (0, 255):
        assert len(np.unique(dither(flat([solid] * 3), palette=palette, output="codes"))) == 1
    assert dither(flat([225] * 3), palette=palette, fit_range=False).mean() >= means[-1]


@pytest.mark.parametrize("kernel", ["floyd-steinberg", "jarvis", "bayer"])
def test_colours_in_gamut_keep_their_mean(kernel):
    for color in [(200, 120, 60), (90, 140, 110), (150, 150, 200)]:
        mean = dither(flat(color), kernel=kernel, palette="acep7-pure").mean(axis=(0, 1))
        np.testing.assert_allclose(mean, color, atol=255 / 16 if kernel == "bayer" else 4)


def test_a_palette_without_black_or_white_keeps_its_hues():
    primaries = np.array([[(255, 0, 0), (0, 255, 0), (0, 0, 255)]], np.uint8)
    np.testing.assert_array_equal(dither(primaries, palette=primaries[0]), primaries)


def test_colours_are_matched_as_measured_and_written_as_codes():
    measured = ["#c8c8c0", "#202020", "#901818"]
    image = np.array([[(255, 255, 255), (0, 0, 0), (170, 0, 0)]], np.uint8)
    assert dither(image, palette=Palette(measured, [7, 0, 3]), output="codes").tolist() == [
        [7, 0, 3]
    ]
    pure = dither(image, palette=Palette(measured, ["white", "black", "red"]), output="codes")
    assert pure.tolist() == [[[255, 255, 255], [0, 0, 0], [255, 0, 0]]]


def test_the_largest_palette_gives_the_exact_nearest_colour():
    colors, image = noise((256, 3), 1), noise((30, 30, 3))
    found = dither(image, palette=colors, strength=0, fit_range=False)
    distances = ((image[..., None, :].astype(int) - colors) ** 2).sum(axis=-1)
    np.testing.assert_array_equal(((found.astype(int) - image) ** 2).sum(-1), distances.min(-1))


@pytest.mark.parametrize("options", [{}, {"serpentine": True}, {"kernel": "bayer"}], ids=str)
def test_progress_reaches_its_total(options):
    reports = []
    dither(noise((70, 9)), progress=lambda *report: reports.append(report), **options)
    assert reports[-1] == (70, 70)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "floyd"}, "kernel must be one of 'floyd-steinberg'"),
        ({"kernel": [[0, 7], [5, 1]]}, "odd number of columns"),
        ({"kernel": [[0, 1, 7]]}, "already quantised"),
        ({"kernel": [[0, 0, -1], [1, 1, 1]]}, "none negative"),
        ({"kernel": [[0, 0, np.nan]]}, "finite"),
        ({"kernel": np.ones((6, 3))}, "at most 5 x 9"),
        ({"kernel": [[0, 0, 1], [1]]}, "unequal length"),
        ({"kernel": None}, "matrix of numbers"),
        ({"kernel": "bayer", "serpentine": True}, "serpentine applies"),
        ({"kernel": "bayer", "thresholds": [[0, 1]]}, "not both"),
        ({"thresholds": [[0.5, 2.0]]}, "from 0 to 1"),
        ({"levels": 1}, "levels must be at least 2"),
        ({"levels": 4, "palette": "cga"}, "not both"),
        ({"strength": 1.5}, "strength must be from 0 to 1"),
        ({"gamma": 0}, "gamma must be above 0"),
        ({"black_point": 200, "white_point": 100}, "below white_point"),
        ({"dot_gain": 20}, "dot_gain must be between"),
        ({"linear": "no"}, "True or False"),
        ({"palette": "acep"}, "palette must be one of"),
        ({"palette": ["#000"]}, "2 to 256 colours"),
        ({"palette": ["#000", "black"]}, "two different colours"),
        ({"palette": ["#000", "#ggg"]}, "not a colour"),
        ({"palette": [(0, 0, 0), (0, 0, 256)]}, "at most 255"),
        ({"palette": [0, 0, 0, 255, 255, 255, 255, 0, 0]}, "group them in threes"),
        ({"background": (1, 2)}, r"not \(red, green, blue\)"),
        ({"background": np.zeros((3, 0))}, r"not \(red, green, blue\)"),
        ({"output": "bits"}, "output must be one of"),
    ],
    ids=str,
)
def test_bad_options_are_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        dither(noise((3, 3)), **options)


@pytest.mark.parametrize("kernel", ["floyd-steinberg", "stucki", "bayer"])
@pytest.mark.parametrize("colors", [noise((256, 3)), noise((41, 3)) // 3], ids=["spread", "dense"])
def test_shortlists_of_a_large_palette_change_nothing(kernel, colors):
    y, x = np.ogrid[:24, :64]
    image = (np.dstack(np.broadcast_arrays(4 * x, 11 * y, 3 * (x + y))) % 256).astype(np.uint8)
    found = dither(image, kernel=kernel, palette=colors, fit_range=False, output="codes")
    if kernel == "bayer":
        expected = reference.order_colors(image, reference.bayer(8), colors.astype(int))
    else:
        expected = reference.diffuse_colors(image, reference.KERNELS[kernel], colors.astype(int))
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("serpentine", [False, True])
@pytest.mark.parametrize("numerators", [[0, 0, 16], [0, 0, 0, 0, 0, 0, 0, 1, 15]], ids=str)
def test_a_row_that_never_forgets_its_start_is_still_exact(numerators, serpentine):
    for image in (np.full((3, 1500), 77, np.uint8), noise((3, 131))):
        found = dither(image, kernel=[numerators], serpentine=serpentine, output="codes")
        expected = reference.diffuse_greys(image, ([numerators], 16), serpentine=serpentine)
        np.testing.assert_array_equal(found, expected)
