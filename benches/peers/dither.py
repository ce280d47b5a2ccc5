"""Dithering beside Pillow, the ``dithering`` package, OpenCV, netpbm and ImageMagick."""

import os
import shutil
import sys
import tempfile
import zlib
from functools import cache, partial
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image, ImageColor, ImageSequence
from PIL.GimpPaletteFile import GimpPaletteFile

from benches.peers.harness import ROOT, SPINSIFT, Measured, case, command, compare, seconds
from spinsift.halftone import Palette, dither, pack
from spinsift.io import convert_images, read_image, read_pages, read_palette, write_image

SHAPES = {
    "64²": (64, 64),
    "512²": (512, 512),
    "758 x 1024": (1024, 758),
    "3 Mpx": (1500, 2050),
    "24 Mpx": (4000, 6000),
    "8 x 50,000": (50_000, 8),
    "30 x 50,000": (50_000, 30),
    "400,000 x 3": (3, 400_000),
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
DECODING_SCRIPT = """
import sys
from pathlib import Path
from PIL import Image
for path in Path(sys.argv[1]).iterdir():
    Image.open(path).load()
"""


@cache
def tile(mode):
    enlarged = Image.open(ROOT / "examples" / "astronaut.jpg").convert(mode).resize((733, 811))
    grain = np.random.default_rng(9).normal(0, 2, np.shape(enlarged))
    return (np.asarray(enlarged) + grain).clip(0, 255).astype(np.uint8)


@cache
def photograph(size, mode="L"):
    """The example photograph, enlarged and with grain, tiled or cut to a size or a shape."""
    rows, columns = (np.arange(side) + 150 for side in SHAPES.get(size, size))
    return tile(mode).take(rows, 0, mode="wrap").take(columns, 1, mode="wrap")


def ours(image, **options):
    return lambda n_jobs: dither(image, n_jobs=n_jobs, **options)


def pillow(image):
    """Pillow's own conversion, with no cost counted for getting into or out of an array."""
    return {"Pillow": partial(Image.fromarray(image).copy().convert, "1")}


def theirs(*method, **options):
    import dithering

    return lambda image: {"dithering": partial(dithering.dither, image, *method, **options)}


def opencv():
    import cv2

    cv2.setNumThreads(1)
    return cv2


def each_size(name, options, peers, *sizes, mode="L"):
    for size in sizes:
        image = photograph(size, mode)
        is_shared = image.size > 2 * 10**6 and not options.get("serpentine")
        compare(f"{name}, {size}", ours(image, **options), peers(image), threads=is_shared)


@case("halftone.dither")
def floyd_steinberg():
    """Floyd-Steinberg to black and white"""
    each_size("array", {}, pillow, "64²", "512²", "24 Mpx")
    each_size("array", {}, pillow, "8 x 50,000", "30 x 50,000", "400,000 x 3")
    with mock.patch.dict(os.environ, SPINSIFT_SIMD="baseline"):
        each_size("baseline SIMD", {}, pillow, "512²")


@case("halftone.dither")
def greys():
    """Other methods for greys

    The peer has no blue noise, so that row is beside its Bayer mask.
    """
    each_size("Jarvis", {"kernel": "jarvis"}, theirs("jjn"), "64²", "512²", "3 Mpx")
    each_size("Atkinson", {"kernel": "atkinson"}, theirs("atkinson"), "758 x 1024")
    each_size("16 levels", {"levels": 16}, theirs(levels=16), "758 x 1024")
    each_size("linear light", {"linear": True}, theirs(linear=True), "758 x 1024")
    each_size("Bayer", {"kernel": "bayer"}, theirs("bayer8x8"), "64²", "3 Mpx", "30 x 50,000")
    each_size("blue noise", {"kernel": "blue-noise"}, theirs("bayer8x8"), "758 x 1024")
    turning = {"serpentine": True}
    each_size("serpentine", turning, theirs(**turning), "64²", "512²", "3 Mpx")
    options = {"kernel": "stucki", **turning}
    each_size("serpentine Stucki", options, theirs("stucki", **turning), "758 x 1024")


def holder_of(colors):
    holder = Image.new("P", (1, 1))
    holder.putpalette(np.uint8(colors).tobytes())
    return holder


def quantize(colors):
    holder = holder_of(colors)
    return lambda image: {"Pillow": partial(Image.fromarray(image).quantize, palette=holder)}


@case("halftone.dither")
def palettes():
    """Palettes

    The 256 colours are Pillow's median cut of the photograph. Pillow looks colours up at 6 bits a
    channel, and the peer's ordered method makes one search a pixel to spinsift's eight.
    """
    each = partial(each_size, mode="RGB")
    seven = Palette.preset("acep7-pure").colors
    fitted = Palette(np.reshape(Image.fromarray(tile("RGB")).quantize().getpalette(), (-1, 3)))
    each("7 colours", {"palette": "acep7-pure"}, quantize(seven), "64²", "512²", "3 Mpx")
    for name, palette in [("16", Palette.preset("cga")), ("216", Palette.preset("web"))]:
        each(f"{name} colours", {"palette": palette}, quantize(palette.colors), "758 x 1024")
    each("256 colours", {"palette": fitted}, quantize(fitted.colors), "64²", "758 x 1024")
    for name, options, peers in [
        ("serpentine", {"serpentine": True}, theirs(palette=seven, serpentine=True)),
        ("Bayer", {"kernel": "bayer"}, theirs("bayer8x8", palette=seven)),
    ]:
        each(f"7 colours, {name}", {"palette": "acep7-pure", **options}, peers, "758 x 1024")


def copied(image):
    return Image.frombytes("1", image.size, image.tobytes(), "raw", "1;8")


def on_white(image):
    layer, canvas = image.convert("RGBA"), Image.new("RGB", image.size, "white")
    canvas.paste(layer, mask=layer)
    return canvas


@case("halftone.dither")
def arrays():
    """Other kinds of array, 3 Mpx

    The peer is the usual NumPy step to an 8-bit image, then Pillow.
    """
    grey, rgb = photograph("3 Mpx"), photograph("3 Mpx", "RGB")
    for name, array, to_image in [
        ("uint16", grey.astype(np.uint16) * 257, lambda a: Image.fromarray((a >> 8).astype("u1"))),
        ("float32", grey / np.float32(255), lambda a: Image.fromarray((a * 255).astype("u1"))),
        ("float64 RGB", rgb / 255, lambda a: Image.fromarray((a * 255).astype("u1"))),
        ("int64", grey.astype(np.int64), lambda a: Image.fromarray(a.astype("u1"))),
        ("Fortran order", np.asfortranarray(grey), Image.fromarray),
        ("one channel of three", rgb[..., 1], Image.fromarray),
        ("RGB", rgb, Image.fromarray),
        ("BGR, reversed", rgb[..., ::-1], Image.fromarray),
        ("RGB, turned", np.rot90(rgb), Image.fromarray),
        ("RGBA", np.dstack([rgb, grey]), lambda a: on_white(Image.fromarray(a))),
    ]:
        peers = {"Pillow": lambda array=array, to_image=to_image: to_image(array).convert("1")}
        compare(name, ours(array), peers, threads=name in ("RGB", "float32"))


@case("halftone.dither")
def pillow_images():
    """Pillow images in and out

    The peer is Pillow's shortest way to the same tone. The images have 3 Mpx unless stated.
    """
    for size in ("64²", "512²", "24 Mpx"):
        grey = photograph(size)
        image = Image.fromarray(grey).copy()
        floor = ("copying in and out", partial(copied, image)) if size == "64²" else None
        compare(f"L, {size}", ours(image), pillow(grey), threads=size == "24 Mpx", floor=floor)
    grey, rgb = (Image.fromarray(photograph("3 Mpx", mode)).copy() for mode in ("L", "RGB"))
    for image, prepared in [
        (rgb, lambda image: image),
        (Image.merge("RGBA", [*rgb.split(), grey]), on_white),
        (Image.merge("LA", [grey, grey]), on_white),
        (rgb.convert("P"), lambda image: image.convert("L")),
        (rgb.convert("CMYK"), lambda image: image.convert("RGB")),
        (
            Image.fromarray(np.asarray(grey) * np.uint16(257)),
            lambda image: image.point(lambda value: value / 257).convert("L"),
        ),
        (grey.convert("F"), lambda image: image.convert("L")),
    ]:
        peers = {"Pillow": lambda image=image, prepared=prepared: prepared(image).convert("1")}
        compare(image.mode, ours(image), peers, threads=False)
    holder = holder_of(Palette.preset("acep7-pure").colors)
    peers = {"Pillow": partial(rgb.quantize, palette=holder)}
    compare("RGB to P, 7 colours", ours(rgb, palette=holder), peers)


@case("halftone.pack")
def packing():
    """Packing"""
    for size in ("758 x 1024", "24 Mpx"):
        bits = dither(photograph(size))
        peers = {"NumPy": partial(np.packbits, bits, axis=1)}
        floor = ("reading the pixels", bits.max)
        compare(f"1 bit, {size}", lambda n, b=bits: pack(b, n_jobs=n), peers, floor=floor)
    bools = dither(photograph("30 x 50,000")) > 0
    peers = {"NumPy": partial(np.packbits, bools, axis=1)}
    compare("bool, 30 x 50,000", lambda _: pack(bools), peers, threads=False)
    image = dither(Image.fromarray(photograph("3 Mpx")))
    compare("Pillow image, 3 Mpx", lambda _: pack(image), {"Pillow": image.tobytes}, threads=False)
    codes = dither(photograph("758 x 1024"), levels=16, output="codes")
    peers = {"NumPy": lambda: codes[:, ::2] << 4 | codes[:, 1::2]}
    compare("4 bits, 758 x 1024", lambda _: pack(codes, bits=4), peers, threads=False)


@case("io.write_image")
def writing():
    """write_image, 3 Mpx unless stated

    The peers use their quickest compression. For the photograph, OpenCV is set to choose each
    row's filter as Pillow does; with its default it is faster and its file is larger.
    """
    cv2, grey = opencv(), photograph("3 Mpx")
    dots, small, colors = dither(grey), dither(grey[:300, :400]), photograph("3 Mpx", "RGB")
    quick, bilevel = {"compress_level": 1}, [cv2.IMWRITE_PNG_BILEVEL, 1]
    with tempfile.TemporaryDirectory() as folder:
        for name, image, suffix, options, flags in [
            ("1-bit PNG", dots, "png", quick, bilevel),
            ("1-bit PNG, 400 x 300", small, "png", quick, bilevel),
            ("PBM", dots, "pbm", {}, []),
            ("Group 4 TIFF", dots, "tif", {"compression": "group4"}, None),
            ("7-colour PNG", dither(colors, palette="acep7"), "png", quick, []),
            ("grey photograph, PNG", grey, "png", quick, [cv2.IMWRITE_PNG_FILTER, 0xF8]),
        ]:
            path = str(Path(folder, f"out.{suffix}"))
            theirs = Image.fromarray(image > 0 if image is dots or image is small else image)
            peers = {"Pillow": partial(theirs.save, path, **options)}
            if flags is not None:
                peers["OpenCV"] = partial(cv2.imwrite, path, image, flags)
            encode = partial(theirs.save, path, compress_type=zlib.Z_RLE)
            floor = ("Pillow's encoder", encode) if image is grey else None
            write = partial(write_image, image, path)
            compare(name, lambda _, write=write: write(), peers, threads=False, floor=floor)


@case("io.read_image", "io.read_pages")
def reading():
    """read_image and read_pages"""
    cv2 = opencv()

    def decode(path):
        with Image.open(path) as file:
            return [page.load() for page in ImageSequence.Iterator(file)]

    def as_array(path):
        image = Image.open(path)
        return np.array(image.convert("L") if image.mode == "1" else image)

    def as_pages(path):
        return [page.copy() for page in ImageSequence.Iterator(Image.open(path))]

    with tempfile.TemporaryDirectory() as folder:
        for name, image, suffix in [
            ("1-bit PNG, 3 Mpx", dither(photograph("3 Mpx")), "png"),
            ("colour JPEG, 3 Mpx", photograph("3 Mpx", "RGB"), "jpg"),
            ("grey PNG, 512²", photograph("512²"), "png"),
        ]:
            write_image(image, path := str(Path(folder, f"in.{suffix}")))
            peers = {
                "Pillow": partial(as_array, path),
                "OpenCV": partial(cv2.imread, path, cv2.IMREAD_UNCHANGED),
            }
            floor = ("Pillow's decoder", partial(decode, path))
            compare(name, lambda _, p=path: read_image(p), peers, threads=False, floor=floor)
        write_image([dither(photograph("512²"))] * 12, path := str(Path(folder, "fax.tif")))
        compare(
            "12 Group 4 pages, 512²",
            lambda _: list(read_pages(path)),
            {"Pillow": partial(as_pages, path), "OpenCV": partial(cv2.imreadmulti, path)},
            threads=False,
            floor=("Pillow's decoder", partial(decode, path)),
        )


@case("halftone.Palette", "io.read_palette")
def making_palettes():
    """Palette and read_palette, 256 colours"""
    colors = np.random.default_rng(4).integers(0, 256, (256, 3)).tolist()
    names = [f"#{bytes(color).hex()}" for color in colors]
    peers = {"Pillow": lambda: holder_of([ImageColor.getrgb(name) for name in names])}
    compare("Palette, from hex", lambda _: Palette(names), peers, threads=False)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "colours.gpl")
        path.write_text("GIMP Palette\n" + "".join(f"{r} {g} {b} ink\n" for r, g, b in colors))

        def read():
            with path.open("rb") as file:
                return GimpPaletteFile(file)

        compare("read_palette, GIMP", lambda _: read_palette(path), {"Pillow": read}, threads=False)


def photographs(folder, count, shape):
    whole = photograph((shape[0] + 5 * count, shape[1]), "RGB")
    folder.mkdir()
    for at in range(count):
        Image.fromarray(whole[5 * at :][: shape[0]]).save(folder / f"{at:03}.jpg", quality=90)
    return folder


def fresh(folder):
    """A new folder beside this one, as replacing files costs more than writing them."""
    return Path(tempfile.mkdtemp(dir=folder.parent))


def imagemagick(paths):
    words = "-limit thread 1 -format pbm -colorspace Gray -dither FloydSteinberg -remap"
    words = ("mogrify", "-path", fresh(paths[0].parent), *words.split(), "pattern:gray50")
    return Measured(seconds(partial(command, *words, paths[0])) * len(paths))


def files(name, source, suffix):
    paths, script = sorted(source.iterdir()), partial(command, sys.executable, "-c")
    peers = {"Pillow script": lambda: script(PILLOW_SCRIPT, source, fresh(source), f".{suffix}")}
    if suffix == "pbm" and len(paths) > 1 and shutil.which("mogrify"):
        peers["ImageMagick"] = imagemagick(paths)
    if paths[0].suffix == ".pgm" and shutil.which("pgmtopbm"):
        peers["netpbm"] = partial(command, "pgmtopbm", "-fs", *paths)

    def run(n_jobs):
        command(SPINSIFT, "dither", source, "-o", fresh(source), "--format", suffix, "-j", n_jobs)

    floor = ("starting Python and decoding with Pillow", partial(script, DECODING_SCRIPT, source))
    compare(f"{name} to {suffix.upper()}", run, peers, floor=floor)


@case("spinsift dither")
def commands():
    """The command, start-up included

    The Pillow script opens each file, converts it to `L` and then to `1`, and saves it.
    ImageMagick's time is scaled from one file.
    """
    with tempfile.TemporaryDirectory() as folder:
        files("one 512² JPEG", photographs(Path(folder, "one"), 1, (512, 512)), "png")
        write_image(photograph("24 Mpx"), Path(folder, "large", "large.pgm"))
        files("24 Mpx PGM", Path(folder, "large"), "pbm")
        small = photographs(Path(folder, "small"), 100, (512, 768))
        for suffix in ("pbm", "png"):
            files("100 JPEGs of 768 x 512", small, suffix)
        files("40 JPEGs of 1600 x 1200", photographs(Path(folder, "big"), 40, (1200, 1600)), "pbm")


@case("io.convert_images", "io.Conversion")
def batch_from_python():
    """convert_images"""
    with tempfile.TemporaryDirectory() as folder:
        source = photographs(Path(folder, "in"), 20, (900, 1300))

        def loop():
            target = fresh(source)
            for path in source.iterdir():
                Image.open(path).convert("L").convert("1").save(target / f"{path.stem}.png")

        def batch(n_jobs):
            convert_images(dither, source, fresh(source), n_jobs=n_jobs)

        compare("20 JPEGs of 1300 x 900 to PNG", batch, {"Pillow": loop})


@case("halftone.dither")
def growth():
    """Growth"""
    for name, shape in [("10 Mpx", (2500, 4000)), ("100 Mpx", (8000, 12500))]:
        compare(name, ours(photograph.__wrapped__(shape)), {})
