import dataclasses
import pickle

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import gaussian_filter

from spinsift import plot
from spinsift.halftone import Model, dither, identify, posterior, restore
from spinsift.halftone._kernels import KERNELS
from spinsift.halftone._orientations import ORIENTATIONS
from tests.reference import restore as reference
from tests.support import assert_same_everywhere

FLOYD_STEINBERG = [[0, 0, 7], [3, 5, 1]]
MATRICES = [
    FLOYD_STEINBERG,
    [[0, 0, 0, 7, 5], [3, 5, 7, 5, 3], [1, 3, 5, 3, 1]],
    [[0, 0, 0, 0.125, 0.125], [0, 0.125, 0.125, 0.125, 0], [0, 0, 0.125, 0, 0]],
    [[0, 0, 0, 0, 0, 4, 0, 0, 1], [0] * 4 + [4] + [0] * 4, [0] * 9, [0] * 9, [1] + [0] * 7 + [1]],
]


@pytest.fixture(scope="module")
def colour(examples):
    return np.asarray(Image.open(examples / "astronaut.jpg"))[20:280, 100:400]


@pytest.fixture(scope="module")
def grey(colour):
    return np.asarray(Image.fromarray(colour).convert("L"))


def psnr(original, estimate):
    return 10 * np.log10(255**2 / np.mean((original - np.asarray(estimate, float)) ** 2))


def gain_over_blur(original, halftone, **options):
    blurred = gaussian_filter(halftone.astype(float), 1.2)
    return psnr(original, restore(halftone, **options)) - psnr(original, blurred)


def shades(shape, seed):
    noise = gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2)
    return (0.5 + 2 * noise).clip(0, 1)


def turned(array, orientation):
    if orientation == "upright":
        return array
    method = Image.Transpose[orientation.upper().replace("-", "_")]
    return np.asarray(Image.fromarray(array).transpose(method))


def text_page(shape, font, pitch, mode="1"):
    page, words = Image.new(mode, shape[::-1], 255), "Sphinx of black quartz, judge my vow. " * 9
    for line, top in enumerate(range(4, shape[0] - pitch, pitch)):
        ImageDraw.Draw(page).text((4, top), words[line * 7 % 38 :], 0, font)
    return np.array(page.convert("L"))


def by(kernel):
    return lambda image: dither(image, kernel=kernel)


def screen(image):
    rows, columns = np.indices(image.shape) * np.pi / 4 + 0.3
    return (image > 127.5 + 127 * np.cos(rows) * np.cos(columns)) * np.uint8(255)


def flipped(image):
    halftone = dither(image)
    return np.where(np.random.default_rng(0).random(image.shape) < 0.01, ~halftone, halftone)


@given(
    shape=array_shapes(min_dims=2, max_dims=2, max_side=26),
    matrix=st.sampled_from(MATRICES),
    serpentine=st.booleans(),
    levels=st.sampled_from([2, 2, 4]),
    seed=st.integers(0, 1000),
)
@example(shape=(5, 6), matrix=FLOYD_STEINBERG, serpentine=False, levels=4, seed=3)
def test_solver_and_network_match_the_reference(shape, matrix, serpentine, levels, seed):
    halftone = dither(shades(shape, seed), kernel=matrix, serpentine=serpentine, levels=levels)
    values = np.unique(halftone)
    step, top = np.diff(values).min(initial=255), len(values) - 1
    if top * step != np.ptp(values):
        return  # a level in the middle is missing
    dots, options = (halftone - values[0]) / step, {"keep_line_art": False}
    solved = reference.solve(dots, reference.taps_of(matrix), serpentine, top)
    blurred = reference.blur(dots, 1.2)
    cases = [
        (Model(matrix, serpentine), False, solved),
        (Model(matrix, serpentine), True, reference.refine("after_solver", dots, solved, top)),
    ]
    if top > 1:  # otherwise the blur follows the size of the dots
        cases += [(Model(None), True, reference.refine("after_blur", dots, blurred, top))]
    for model, refine, expected in cases:
        found = restore(halftone, model=model, refine=refine, **options)
        np.testing.assert_allclose(found, values[0] + step * expected, atol=1)


def test_posterior_matches_gibbs_sampling():
    halftone = dither(0.25 + shades((6, 7), 1) / 2)
    taps, rng = reference.taps_of(FLOYD_STEINBERG), np.random.default_rng(0)
    mean, std = reference.posterior(halftone / 255, taps, False, rng, chains=100, sweeps=300)
    found = posterior(halftone, model="floyd-steinberg", sweeps=30_000, keep_line_art=False)
    np.testing.assert_allclose(found.mean, 255 * mean, atol=1.5)
    np.testing.assert_allclose(found.std, 255 * std, rtol=0.15)


def test_the_truth_is_usually_within_two_deviations(grey):
    result = posterior(dither(grey))
    assert result.model == Model("floyd-steinberg")
    assert 0.9 < np.mean(np.abs(result.mean - grey) <= 2 * result.std + 0.5) < 0.98
    assert psnr(grey, result.mean) > psnr(grey, restore(dither(grey), refine=False)) - 0.5


@pytest.mark.parametrize("shade", [64, 85, 128, 191])
def test_the_posterior_of_a_flat_shade_whose_dots_look_like_a_mask(shade):
    result = posterior(dither(np.full((64, 64), shade, np.uint8)))
    assert abs(result.mean.mean() - shade) < 2
    assert result.std.min() > 0


def test_the_posterior_needs_error_diffusion(grey):
    with pytest.raises(ValueError, match="needs error diffusion"):
        posterior(dither(grey, kernel="bayer"))


@pytest.mark.parametrize("serpentine", [False, True])
@pytest.mark.parametrize(("kernel", "orientation"), list(zip(KERNELS, ORIENTATIONS, strict=True)))
def test_every_kernel_scan_and_orientation(grey, kernel, serpentine, orientation):
    upright = dither(grey, kernel=kernel, serpentine=serpentine)
    halftone = turned(upright, orientation)
    assert identify(halftone) == Model(kernel, serpentine, orientation)
    expected = restore(upright, model=Model(kernel, serpentine), keep_line_art=False)
    found = restore(halftone, keep_line_art=False)
    np.testing.assert_array_equal(found, turned(expected, orientation))
    assert gain_over_blur(grey, upright) > 1.5


def test_a_serpentine_crop_reads_as_flipped(grey):
    halftone = dither(grey, serpentine=True)[7:, 12:]
    assert identify(halftone) == Model("floyd-steinberg", True, "flip-left-right")


@pytest.mark.parametrize("kernel", ["floyd-steinberg", "jarvis"])
def test_tiles_leave_no_seams(grey, kernel):
    halftone, options = dither(grey, kernel=kernel), {"model": kernel, "keep_line_art": False}
    whole = restore(halftone, **options)[70:190, 100:200].astype(int)  # holds a corner of 4 tiles
    one_tile = restore(halftone[66:194, 40:260], **options)[4:-4, 60:160]
    differences = np.abs(whole - one_tile)[16:-16]
    assert differences.mean() < 0.1
    assert differences.max() <= 3


@pytest.mark.parametrize(
    ("make", "method"),
    [
        (by("bayer"), "ordered"),
        (by("bayer4"), "ordered"),
        (by("blue-noise"), "other"),
        (screen, "ordered"),
        (flipped, "noisy"),
        (lambda image: dither(image[::2, ::2]).repeat(2, 0).repeat(2, 1), "other"),
        (lambda image: gaussian_filter(dither(image), 0.5), "other"),
    ],
)
def test_other_halftones_are_recognised_and_beat_a_blur(grey, make, method):
    halftone = make(grey)
    assert identify(halftone) == Model(None, method=method)
    assert gain_over_blur(grey, halftone) > 0


def square_screen(image):
    rows, columns = np.indices(image.shape) * np.pi / 4 + 0.3
    return (image > 127.5 + 63.5 * (np.cos(rows) + np.cos(columns))) * np.uint8(255)


@pytest.mark.parametrize(("contrast", "least"), [(1.8, 1), (2.4, 0)])
@pytest.mark.parametrize("make", [by("atkinson"), by("jarvis"), screen, square_screen])
def test_the_outlines_of_a_hard_picture_are_not_kept_as_line_art(examples, make, contrast, least):
    photograph = np.asarray(Image.open(examples / "astronaut.jpg").convert("L"))
    hard = ((photograph[:384, 100:484] - 115.0) * contrast + 115).clip(0, 255).astype(np.uint8)
    assert gain_over_blur(hard, make(hard)) > least


@pytest.mark.parametrize("kernel", ["floyd-steinberg", "jarvis", "bayer"])
def test_a_star_field_beats_a_blur(kernel):
    rng = np.random.default_rng(0)
    stars = (rng.random((2, 300, 300)) < 0.001) * rng.exponential(1500, (2, 300, 300))
    sky = 4 + gaussian_filter(stars[0], 1.2) + 3 * gaussian_filter(stars[1], 3)
    sky = sky.clip(0, 255).astype(np.uint8)
    assert gain_over_blur(sky, dither(sky, kernel=kernel)) > 0


@pytest.mark.parametrize("shape", [(1, 200), (2, 200), (200, 2), (5, 200)])
@pytest.mark.parametrize("kernel", ["floyd-steinberg", "atkinson", "bayer"])
def test_a_strip_is_no_worse_than_a_blur(grey, shape, kernel):
    for start in (10, 55):
        strip = grey[start:, start:][: shape[0], : shape[1]]
        assert gain_over_blur(strip, dither(strip, kernel=kernel)) > -0.5


def test_a_jpeg_copy_is_still_error_diffusion(grey, tmp_path):
    Image.fromarray(dither(grey)).save(tmp_path / "copy.jpg", quality=85)
    np.testing.assert_array_equal(restore(Image.open(tmp_path / "copy.jpg")), restore(dither(grey)))


@pytest.mark.parametrize(("levels", "least"), [(3, 32), (4, 33), (16, 39)])
def test_grey_levels(grey, levels, least):
    halftone = dither(grey, levels=levels)
    assert psnr(grey, restore(halftone)) > max(least, psnr(grey, halftone) + 3)


@given(levels=st.integers(2, 64), seed=st.integers(0, 100))
@example(levels=3, seed=0)  # all but a few lone dots are the middle grey
def test_any_number_of_levels_is_restored_to_within_a_level(levels, seed):
    original = 255 * (0.42 + shades((100, 100), seed) / 6)
    error = restore(dither(original / 255, levels=levels)) - original
    assert error.std() < 0.22 * 255 / (levels - 1) + 0.5


@pytest.mark.parametrize("kernel", ["floyd-steinberg", "bayer"])
def test_texture_that_close_levels_recorded_is_not_lost(kernel):
    original = np.random.default_rng(0).integers(30, 226, (80, 80))
    halftone = dither(original, kernel=kernel, levels=32)
    assert psnr(original, restore(halftone)) > psnr(original, halftone) - 0.1


def test_colour_channels_share_their_detail(colour):
    channels = [dither(colour[..., channel]) for channel in range(3)]
    apart = np.dstack([restore(channel) for channel in channels])
    assert psnr(colour, restore(np.dstack(channels))) > psnr(colour, apart) + 0.5


@pytest.mark.parametrize(("kernel", "least"), [("floyd-steinberg", 29), ("atkinson", 24)])
@pytest.mark.parametrize("size", [None, 10, 30])
def test_text_stays_crisp_beside_a_photograph(grey, size, kernel, least):
    font = ImageFont.load_default(size) if size else ImageFont.load_default_imagefont()
    page = text_page((500, 640), font, round(1.2 * (size or 10)))
    assert identify(page).method == "line-art"
    np.testing.assert_array_equal(restore(page), page)
    np.testing.assert_array_equal(restore(~page.T), ~page.T)

    inside, outside = np.s_[111:371, 203:503], np.ones(page.shape, bool)
    page[101:381, 193:513], page[inside], outside[inside] = 255, by(kernel)(grey), False
    restored = restore(page)
    assert np.mean((restored == page)[outside]) > 0.99
    assert psnr(grey[4:-4, 4:-4], restored[inside][4:-4, 4:-4]) > least


@pytest.mark.parametrize("kernel", ["floyd-steinberg", "bayer"])
@pytest.mark.parametrize("size", [16, 24])
def test_a_caption_between_two_photographs_stays_crisp(grey, size, kernel):
    caption = text_page((size + 12, 300), ImageFont.load_default(size), size + 6)
    dots = dither(grey, kernel=kernel)
    restored = restore(np.vstack([dots, caption, dots]))
    assert np.mean(restored[263:][: size + 6] == caption[3:-3]) > 0.95
    assert psnr(grey, restored[:260]) > psnr(grey, restore(dots)) - 1


def test_continuous_tones_are_refused(grey, colour):
    noise = np.random.default_rng(0).integers(0, 256, (100, 100))
    for image in (grey, colour, grey // 8, noise, np.tile(np.arange(256), (40, 1))):
        for function in (restore, identify, posterior):
            with pytest.raises(ValueError, match="not a halftone"):
                function(image)


@pytest.mark.parametrize("greys", [8, 32, 64])
def test_a_gradient_of_few_greys_is_refused_unless_a_model_is_given(greys):
    ramp = np.tile(np.linspace(0, 255, greys).astype(np.uint8).repeat(64 // greys), (64, 1))
    with pytest.raises(ValueError, match="not a halftone"):
        restore(ramp)
    assert restore(ramp, model="floyd-steinberg").shape == ramp.shape


@pytest.mark.parametrize("greys", [3, 4, 8, 16])
def test_a_posterised_photograph_is_refused(grey, greys):
    step = 255 // (greys - 1)
    with pytest.raises(ValueError, match="not a halftone"):
        restore((grey / step).round().astype(np.uint8) * step)


@pytest.mark.parametrize("side", [64, 150, 300])
@pytest.mark.parametrize("size", [10, 14])
def test_antialiased_text_is_refused(size, side):
    page = text_page((side, side), ImageFont.load_default(size), size + 2, "L")
    for text in (page, page.T, gaussian_filter(page, 0.6)):
        with pytest.raises(ValueError, match="not a halftone"):
            restore(text)


@pytest.mark.parametrize("side", [48, 64, 100, 130])
def test_a_small_grey_scan_of_text_is_refused(side):
    scan = pytest.importorskip("skimage.data").page()
    with pytest.raises(ValueError, match="not a halftone"):
        restore(scan[40 : 40 + side, 60 : 60 + side])


def test_every_form_of_a_halftone_gives_one_result(grey):
    halftone = dither(grey[:90, :120])
    expected, picture = restore(halftone), Image.fromarray(halftone > 0)
    picture.info["dpi"] = (204, 98)
    for form in (
        halftone > 0,
        halftone // 255,
        halftone / 255,
        halftone.astype(np.uint16) * 257,
        halftone.astype(np.uint16),
        halftone.astype(float),
        halftone.tolist(),
        np.asfortranarray(halftone),
        np.asarray(picture),
    ):
        np.testing.assert_array_equal(restore(form), expected, strict=True)
    np.testing.assert_array_equal(restore(np.dstack([halftone] * 3)), np.dstack([expected] * 3))
    for form in (picture, picture.convert("P"), picture.convert("L").point(bool)):
        result = restore(form)
        assert (result.mode, result.info["dpi"]) == ("L", (204, 98))
        np.testing.assert_array_equal(result, expected)


def test_same_bits_everywhere(colour):
    dots = np.dstack([dither(colour[:140, :90, c], serpentine=True) for c in range(3)])
    ordered = dither(colour, kernel="bayer")
    assert_same_everywhere(
        lambda n_jobs: (
            restore(dots, n_jobs=n_jobs),
            restore(ordered, n_jobs=n_jobs),
            dataclasses.asdict(posterior(dots, sweeps=4, n_jobs=n_jobs)),
        )
    )


def test_progress_reaches_its_total(grey):
    reports = []
    restore(dither(grey), progress=lambda *report: reports.append(report))
    assert reports[-1][0] == reports[-1][1] > 1


@given(
    halftone=arrays(
        np.uint8,
        st.tuples(st.sampled_from([1, 2, 9, 65]), st.sampled_from([1, 3, 64, 300]))
        | st.tuples(st.integers(1, 30), st.integers(1, 30), st.just(3)),
        elements=st.sampled_from([0, 255]) | st.sampled_from([0, 1, 3, 85, 170, 254]),
    ),
    model=st.none()
    | st.builds(
        Model, st.sampled_from([None, *MATRICES]), st.booleans(), st.sampled_from(ORIENTATIONS)
    ),
    keep_line_art=st.booleans(),
)
def test_any_array_gives_an_image_or_a_reason(halftone, **options):
    halftone.flags.writeable = False
    try:
        assert restore(halftone[::-1], **options).shape == halftone.shape
        result = posterior(halftone, sweeps=2, **options)
    except ValueError as error:
        assert "not a halftone" in str(error) or "needs error diffusion" in str(error)  # noqa: PT017
    else:
        assert 0 <= result.mean.min() <= result.mean.max() <= 255.01
        assert (result.std >= 0).all()


@pytest.mark.parametrize("value", [0, 77, 255])
def test_a_blank_page_stays_blank(value):
    page = np.full((40, 50), value, np.uint8)
    np.testing.assert_array_equal(restore(page), page)
    np.testing.assert_array_equal(restore(page, keep_line_art=False), page)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: restore(np.zeros((0, 4), np.uint8)), ValueError, "halftone"),
        (lambda: restore(np.zeros(4)), ValueError, "shape"),
        (lambda: restore([[0, 1], [0]]), ValueError, "unequal"),
        (lambda: restore([[np.nan, 0]]), ValueError, "nan"),
        (lambda: restore("dots.png"), TypeError, "array"),
        (lambda: restore([[0, 1]], model=3), TypeError, "model"),
        (lambda: restore([[0, 1]], model="bayer"), ValueError, "kernel"),
        (lambda: restore([[0, 1]], model=Model([[1, 1]])), ValueError, "odd number"),
        (lambda: Model("jarvis", orientation="sideways"), ValueError, "orientation"),
        (lambda: Model("jarvis", method="ordered"), ValueError, "method"),
        (lambda: posterior([[0, 1]], sweeps=0), ValueError, "sweeps"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_models_pickle_and_hash():
    model = Model(np.array(FLOYD_STEINBERG), serpentine=True)
    assert {pickle.loads(pickle.dumps(model))} == {model}


def test_the_comparison_names_and_scores_each_panel(grey):
    ax = plot.comparison({"$5": dither(grey), "same": grey}, original=grey, region=np.s_[:9, :20])
    titles = [text.get_text() for text in ax.texts]
    assert titles == [rf"\$5, {psnr(grey, dither(grey)):.1f} dB", "same, inf dB", "original"]
    assert [image.get_array().shape for image in ax.images] == [(9, 20)] * 3


def test_the_classics_reach_their_figure(data):
    names = ["peppers", "boat", "barbara", "hill", "mandrill", "man"]
    originals = [np.asarray(Image.open(data / f"images/{name}.png")) for name in names]
    assert np.mean([psnr(image, restore(dither(image))) for image in originals]) > 29.6
