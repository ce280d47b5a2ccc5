"""Dithering beside Pillow, the ``dithering`` package, netpbm and ImageMagick."""

import os
import shutil
import sys
import tempfile
from functools import cache, partial
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image

from benches.peers.harness import ROOT, SPINSIFT, case, command, compare
from spinsift.halftone import Palette, dither, pack
from spinsift.io import convert_images, read_image, write_image

SIZES = {"64²": (64, 64), "512²": (512, 512), "4096 x 4000": (4000, 4096), "24 Mpx": (4000, 6000)}
TWO_SIZES = {name: SIZES[name] for name in ("512²", "24 Mpx")}
THEIR_KERNELS = {
    "jarvis": "jarvis_judice_ninke",
    **{name: name for name in ("stucki", "burkes", "sierra", "sierra-two-row", "sierra-lite")},
    "atkinson": "atkinson",
}

PILLOW_SCRIPT = """
import sys
from pathlib import Path
from PIL import Image
source, folder, suffix = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
for path in sorted(source.iterdir()):
    image = Image.open(path)
    grey = image if image.mode == "L" else image.convert("L")
    grey.convert("1").save(folder / (path.stem + suffix))
"""


@cache
def photograph(shape, mode="L"):
    """The example photograph, tiled or cut to this shape from its middle on."""
    tile = np.asarray(Image.open(ROOT / "examples" / "astronaut.jpg").convert(mode))
    return np.ascontiguousarray(tile[np.ix_(*((np.arange(side) + 200) % 512 for side in shape))])


def ours(image, **options):
    return lambda n_jobs: dither(image, n_jobs=n_jobs, **options)


def pillow(image):
    """Pillow's own conversion, with no cost counted for getting into or out of an array."""
    return partial(Image.fromarray(image).copy().convert, "1")


def theirs(image, *method, **options):
    import dithering

    return partial(dithering.dither, image, *method, **options)


def each_size(name, options, peers, sizes=SIZES, mode="L"):
    for size, shape in sizes.items():
        image = photograph(shape, mode)
        compare(f"{name}, {size}", ours(image, **options), peers(image), threads=shape[0] > 512)


@case
def floyd_steinberg():
    each_size("Floyd-Steinberg", {}, lambda image: {"Pillow": pillow(image)})


@case
def baseline():
    with mock.patch.dict(os.environ, SPINSIFT_SIMD="baseline"):
        each_size("Floyd-Steinberg, baseline SIMD", {}, lambda image: {"Pillow": pillow(image)})


@case
def pillow_images():
    for size, shape in SIZES.items():
        image = Image.fromarray(photograph(shape)).copy()
        peers = {"Pillow": partial(image.convert, "1")}
        compare(f"Pillow image in and out, {size}", ours(image), peers, threads=shape[0] > 512)


@case
def kernels():
    for kernel, name in THEIR_KERNELS.items():
        sizes = SIZES if kernel == "jarvis" else TWO_SIZES
        each_size(kernel, {"kernel": kernel}, lambda a, n=name: {"dithering": theirs(a, n)}, sizes)


@case
def levels():
    each_size("16 levels", {"levels": 16}, lambda image: {"dithering": theirs(image, levels=16)})


@case
def ordered():
    def peers(image):
        return {"dithering": theirs(image, "bayer8x8")}

    each_size("Bayer", {"kernel": "bayer"}, peers)
    each_size("blue noise (peer: Bayer)", {"kernel": "blue-noise"}, peers, TWO_SIZES)


@case
def serpentine():
    options = {"serpentine": True}
    each_size("serpentine", options, lambda image: {"dithering": theirs(image, **options)})
    each_size(
        "serpentine Jarvis",
        {"kernel": "jarvis", **options},
        lambda image: {"dithering": theirs(image, "jjn", **options)},
        TWO_SIZES,
    )


def quantize(image, preset):
    holder = Image.new("P", (1, 1))
    holder.putpalette(np.array(Palette.preset(preset).colors, np.uint8).tobytes())
    return {"Pillow": partial(Image.fromarray(image).quantize, palette=holder)}


@case
def seven_colours():
    options = {"palette": "acep7-pure"}
    each_size("7 colours", options, partial(quantize, preset="acep7-pure"), mode="RGB")


@case
def other_palettes():
    sizes = {"512²": SIZES["512²"], "2 Mpx": (1200, 1600)}
    for name, preset in [("16 colours", "cga"), ("216 colours", "web")]:
        each_size(name, {"palette": preset}, partial(quantize, preset=preset), sizes, "RGB")
    image, colors = photograph(SIZES["512²"], "RGB"), Palette.preset("acep7-pure").colors
    for name, options, peer in [
        ("serpentine", {"serpentine": True}, theirs(image, palette=colors, serpentine=True)),
        ("Bayer", {"kernel": "bayer"}, theirs(image, "bayer8x8", palette=colors)),
    ]:
        call = ours(image, palette="acep7-pure", **options)
        compare(f"7 colours, {name}, 512²", call, {"dithering": peer})


@case
def inputs():
    """Each peer is the usual NumPy step to 8-bit grey, then Pillow."""
    grey, rgb = photograph((2000, 3000)), photograph((2000, 3000), "RGB")
    rgba = np.dstack([rgb, grey])

    def flattened(pixels):
        white = Image.new("RGBA", pixels.shape[1::-1], "white")
        return Image.alpha_composite(white, Image.fromarray(pixels))

    for name, array, to_image in [
        ("uint16", grey.astype(np.uint16) * 257, lambda a: Image.fromarray((a >> 8).astype("u1"))),
        ("float32", grey / np.float32(255), lambda a: Image.fromarray((a * 255).astype("u1"))),
        ("float64", grey / 255, lambda a: Image.fromarray((a * 255).astype("u1"))),
        ("Fortran order", np.asfortranarray(grey), Image.fromarray),
        ("RGB", rgb, Image.fromarray),
        ("RGBA", rgba, flattened),
    ]:
        peers = {"Pillow": lambda array=array, to_image=to_image: to_image(array).convert("1")}
        compare(f"{name} input, 6 Mpx", ours(array), peers)
    compare(
        "linear light, 6 Mpx", ours(grey, linear=True), {"dithering": theirs(grey, linear=True)}
    )


@case
def packing():
    for size, shape in TWO_SIZES.items():
        bits = dither(photograph(shape))
        codes = dither(photograph(shape), levels=16, output="codes")
        peers = {"NumPy": partial(np.packbits, bits, axis=1), "Pillow": pillow(bits)().tobytes}
        compare(f"pack, 1 bit, {size}", lambda n, bits=bits: pack(bits, n_jobs=n), peers)
        peers = {"NumPy": lambda codes=codes: codes[:, ::2] << 4 | codes[:, 1::2]}
        compare(f"pack, 4 bits, {size}", lambda n, c=codes: pack(c, bits=4, n_jobs=n), peers)


@case
def reading_and_writing():
    halftone = dither(photograph((2000, 3000)))
    with tempfile.TemporaryDirectory() as folder:
        for suffix, options in [("png", {}), ("pbm", {}), ("tif", {"compression": "group4"})]:
            path = Path(folder, f"dots.{suffix}")
            save = lambda p=path, o=options: Image.fromarray(halftone > 0).save(p, **o)  # noqa: E731
            write = lambda _, path=path: write_image(halftone, path)  # noqa: E731
            compare(f"write_image, {suffix}, 6 Mpx", write, {"Pillow": save}, threads=False)
        path = Path(folder, "dots.png")
        peers = {"Pillow": lambda: np.asarray(Image.open(path).convert("L"))}
        compare("read_image, png, 6 Mpx", lambda _: read_image(path), peers, threads=False)


def files(name, images, suffixes, others=True):
    """Time the command on a folder, start-up included."""
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in"), Path(folder, "out")
        source.mkdir()
        target.mkdir()
        for file, image in images:
            Image.fromarray(image).save(source / file, quality=90)
        paths = sorted(source.iterdir())
        for suffix in suffixes:
            script = (sys.executable, "-c", PILLOW_SCRIPT, source, target, f".{suffix}")
            peers = {"Pillow script": partial(command, *script)}
            if others and suffix == "pbm" and shutil.which("mogrify"):
                peers["ImageMagick"] = partial(
                    command, "mogrify", "-limit", "thread", 1, "-path", target, "-format", "pbm",
                    "-colorspace", "Gray", "-dither", "FloydSteinberg", "-remap", "pattern:gray50",
                    *paths,
                )  # fmt: skip
            if suffix == "pbm" and paths[0].suffix == ".pgm" and shutil.which("pgmtopbm"):
                peers["netpbm"] = partial(command, "pgmtopbm", "-fs", *paths)
            words = (SPINSIFT, "dither", source, "-o", target, "--format", suffix, "--force", "-j")
            compare(f"{name} to {suffix.upper()}", partial(command, *words), peers)


def photographs(count, shape):
    whole = photograph((shape[0] + 5 * count, shape[1]), "RGB")
    return [(f"{at:03}.jpg", whole[5 * at : 5 * at + shape[0]]) for at in range(count)]


@case
def large_file():
    files("24 Mpx PGM", [("large.pgm", photograph(SIZES["24 Mpx"]))], ["pbm", "png"])


@case
def small_file():
    files("512² JPEG", photographs(1, SIZES["512²"]), ["png"])


@case
def folder():
    files("100 JPEGs of 1600 x 1200", photographs(100, (1200, 1600)), ["pbm", "png"])


@case
def folder_of_small_images():
    files("100 JPEGs of 768 x 512", photographs(100, (512, 768)), ["pbm", "png"])


@case
def batch_from_python():
    with tempfile.TemporaryDirectory() as folder:
        for file, image in photographs(20, (1200, 1600)):
            Image.fromarray(image).save(Path(folder, file), quality=90)
        paths, target = sorted(Path(folder).iterdir()), Path(folder, "out")

        def loop():
            for path in paths:
                Image.open(path).convert("L").convert("1").save(target / f"{path.stem}.png")

        def batch(n_jobs):
            convert_images(dither, paths, target, force=True, n_jobs=n_jobs)

        compare("convert_images, 20 JPEGs to PNG", batch, {"Pillow": loop})


@case
def growth():
    for name, shape in [("10 Mpx", (2500, 4000)), ("100 Mpx", (8000, 12500))]:
        compare(f"growth, {name}", ours(photograph(shape)), {})
