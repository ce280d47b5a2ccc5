import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image

from spinsift.halftone import dither, pack
from tests.reference import dithering as reference
from tests.support import assert_same_everywhere


@given(
    st.tuples(st.integers(1, 4), st.integers(1, 600))
    | st.tuples(st.integers(1, 40), st.integers(1, 70)),
    st.sampled_from([1, 2, 4, 8]),
    st.booleans(),
    st.sampled_from(["big", "little"]),
    st.sampled_from([1, 3, 4, 700]),
    st.integers(0, 255),
)
def test_codes_and_greys_match_the_reference(shape, bits, invert, bit_order, align, seed):
    codes = np.random.default_rng(seed).integers(0, 2**bits, shape, dtype=np.uint8)
    layout = {"bits": bits, "invert": invert, "bit_order": bit_order, "align": align}
    expected = reference.pack(codes, **layout, blank=seed % 2**bits)
    for halftone in (codes, codes * (255 // (2**bits - 1)), np.asfortranarray(codes, int)):
        np.testing.assert_array_equal(pack(halftone, **layout, blank=seed % 2**bits), expected)


def test_one_bit_is_numpys_packbits_everywhere():
    bits = np.random.default_rng(0).integers(0, 2, (300, 1000)).astype(bool)
    np.testing.assert_array_equal(pack(bits), np.packbits(bits, axis=1))
    np.testing.assert_array_equal(pack(Image.fromarray(bits)), np.packbits(bits, axis=1))
    assert_same_everywhere(lambda n_jobs: [pack(bits, bits=n, n_jobs=n_jobs) for n in (1, 2, 4)])


def test_padding_is_white_in_either_polarity():
    assert pack([[0]]).tolist() == [[0x7F]]
    assert pack([[0]], invert=True).tolist() == [[0x80]]
    black = dither(Image.new("RGB", (1, 1)), palette="acep7")
    assert pack(black, bits=4).tolist() == [[0x01]]


@pytest.mark.parametrize(
    ("halftone", "options", "message"),
    [
        ([[0, 85]], {}, "holds 85, but bits=1"),
        ([[0, 16]], {"bits": 4}, "holds 16"),
        ([[0, 256]], {}, "beyond 0 to 255"),
        (np.zeros((2, 2, 3), np.uint8), {}, 'output="codes"'),
        ([[0]], {"bits": 3}, "1, 2, 4 or 8"),
        ([[0]], {"blank": 2}, "blank must be at most 1"),
        ([[0]], {"bit_order": "msb"}, "bit_order must be one of"),
    ],
)
def test_what_does_not_fit_is_refused(halftone, options, message):
    with pytest.raises(ValueError, match=message):
        pack(halftone, **options)


@given(
    arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, max_dims=3, min_side=0)),
    st.sampled_from([1, 2, 4, 8]),
)
def test_any_array_is_packed_or_refused(halftone, bits):
    try:
        packed = pack(halftone, bits=bits)
    except (ValueError, TypeError) as error:
        assert "halftone" in str(error)  # noqa: PT017
    else:
        assert packed.shape == (len(halftone), -(-halftone.shape[1] * bits // 8))


@pytest.mark.parametrize("options", [{}, {"palette": "spectra6", "output": "codes"}], ids=str)
def test_a_pillow_halftone_packs_as_the_array_does(options):
    image = np.random.default_rng(0).integers(0, 256, (9, 11, 3), dtype=np.uint8)
    halftone = dither(Image.fromarray(image), palette=options.get("palette"))
    expected = pack(dither(image, **options), bits=4, blank=1 if options else None)
    np.testing.assert_array_equal(pack(halftone, bits=4), expected)
