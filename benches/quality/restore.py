"""How well halftones are restored: ``python -m benches.quality.restore [TABLE...]``."""

import sys
from functools import cache, partial

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage.restoration import denoise_nl_means

from benches import halftoners
from benches.peers.harness import ROOT, data, row
from spinsift.halftone import Model, dither, identify, mpm, posterior, restore
from spinsift.halftone._kernels import KERNELS
from spinsift.halftone._orientations import ORIENTATIONS

CLASSICS = ["peppers", "boat", "barbara", "hill", "mandrill", "man"]
KODAK = [f"kodim{number:02}" for number in (1, 3, 5, 8, 13, 19, 20, 23)]


@cache
def photograph(name):
    return np.asarray(Image.open(data(f"images/{name}.png")))


def psnr(original, estimate):
    return 10 * np.log10(255**2 / np.mean((original - np.asarray(estimate, float)) ** 2))


def blur(halftone, sigma=1.2):
    return gaussian_filter(halftone.astype(float), sigma, axes=(0, 1))


def blur_and_non_local_means(halftone):
    soft = blur(halftone, 0.95) / 255
    return 255 * denoise_nl_means(soft, patch_size=5, patch_distance=6, h=0.03)


def header(*cells):
    print()
    row(*cells)
    row("---", *["--:"] * (len(cells) - 1))


def means(make, recover, sets=(CLASSICS, KODAK)):
    scores = ([psnr(photograph(n), recover(make(photograph(n)))) for n in names] for names in sets)
    return [f"{np.mean(values):.2f}" for values in scores]


def methods():
    header("Floyd-Steinberg, PSNR in dB", "classics", "Kodak-8")
    for name, recover in {
        "`mpm`, the paper's model": lambda halftone: mpm(halftone).estimate,
        "Gaussian blur, σ 1.2": blur,
        "blur and non-local means": blur_and_non_local_means,
        "`restore(refine=False)`, the solver alone": partial(restore, refine=False),
        "`restore`": restore,
    }.items():
        row(name, *means(dither, recover))


def sources():
    header("made by", "classics", "Kodak-8", "classics, solver alone", "classics, blur")
    makers = {kernel: partial(dither, kernel=kernel) for kernel in KERNELS[1:]}
    makers |= {
        "Pillow": halftoners.pillow,
        "ImageMagick": halftoners.imagemagick,
        "netpbm": halftoners.netpbm,
        "4 greys": partial(dither, levels=4),
        "8 greys": partial(dither, levels=8),
        "16 greys": partial(dither, levels=16),
    }
    for name, make in makers.items():
        others = [means(make, f, [CLASSICS])[0] for f in (partial(restore, refine=False), blur)]
        row(name, *means(make, restore), *others)


def _copy(original, scale, method):
    shape = tuple(round(scale * side) for side in original.shape)
    return [halftoners.resized(image, shape, method) for image in (original, dither(original))]


def _beside(make):
    return lambda original: (original, make(original))


def _both(change):
    return lambda original: (change(original), change(dither(original)))


HARD_CASES = {
    "Bayer 8 x 8": _beside(partial(dither, kernel="bayer8")),
    "Bayer 4 x 4": _beside(partial(dither, kernel="bayer4")),
    "blue noise": _beside(partial(dither, kernel="blue-noise")),
    "clustered dots, 45°": _beside(halftoners.screen),
    "clustered dots, 0°": _beside(partial(halftoners.screen, wavelength=8, degrees=0)),
    "Riemersma": _beside(halftoners.riemersma),
    "Atkinson": _beside(partial(dither, kernel="atkinson")),
    "Shiau-Fan, not a named kernel": _beside(
        partial(dither, kernel=[[0, 0, 0, 0, 8, 0, 0], [1, 1, 2, 4, 0, 0, 0]])
    ),
    "1% flipped": _beside(lambda x: halftoners.flipped(dither(x), 0.01, np.random.default_rng(0))),
    "cropped": _both(lambda image: image[37:-50, 61:-13]),
    "rotated 90°": _both(np.rot90),
    "enlarged 1.1x, nearest": partial(_copy, scale=1.1, method=Image.Resampling.NEAREST),
    "enlarged 1.5x, bilinear": partial(_copy, scale=1.5, method=Image.Resampling.BILINEAR),
}


def against_blur():
    header("input", "least gain over a blur, dB", "mean gain", "identified as")
    for name, make in HARD_CASES.items():
        pairs = [make(photograph(image)) for image in CLASSICS + KODAK]
        gains = [psnr(truth, restore(dots)) - psnr(truth, blur(dots)) for truth, dots in pairs]
        found = [(model := identify(dots)).kernel or model.method for _, dots in pairs]
        counts = ", ".join(f"{kind} {found.count(kind)}" for kind in sorted(set(found)))
        row(name, f"{min(gains):+.2f}", f"{np.mean(gains):+.2f}", counts)


def identification():
    header("size", "cases", "kernel right", "kernel, scan order and orientation right")
    rng = np.random.default_rng(0)
    for side in (None, 256, 128):
        cases = []
        for name in CLASSICS + KODAK:
            for kernel, serpentine in ((k, s) for k in KERNELS for s in (False, True)):
                truth = Model(kernel, serpentine, rng.choice(ORIENTATIONS))
                image = Image.fromarray(photograph(name)[-(side or 0) :, :side])
                dots = dither(image, kernel=kernel, serpentine=serpentine)
                if truth.orientation != "upright":
                    dots = dots.transpose(
                        Image.Transpose[truth.orientation.upper().replace("-", "_")]
                    )
                found = identify(dots)
                cases.append([found.kernel == kernel, found == truth])
        shares = (f"{share:.1%}" for share in np.mean(cases, axis=0))
        row(f"{side} x {side} corner" if side else "whole", len(cases), *shares)


def text():
    header("font size, pixels", "text page unchanged", "with a photograph", "the photograph, dB")
    original, inside = photograph("boat"), np.s_[200:712, 300:812]
    for size in (9, 12, 20, 48):
        page = halftoners.text_page((1100, 850), size)
        alone = np.mean(restore(page) == page)
        page[190:722, 290:822], page[inside] = 255, dither(original)
        restored, outside = restore(page), np.ones(page.shape, bool)
        outside[inside] = False
        kept = np.mean((restored == page)[outside])
        row(size, f"{alone:.2%}", f"{kept:.2%}", f"{psnr(original, restored[inside]):.2f}")


def calibration():
    header("`posterior`", "PSNR of the mean", "within 1 σ", "within 2 σ", "worst image, 2 σ")
    for label, names in {"classics": CLASSICS, "Kodak-8": KODAK}.items():
        figures = []
        for original in map(photograph, names):
            result = posterior(dither(original))
            errors = np.abs(result.mean - original)
            shares = [np.mean(errors <= count * result.std) for count in (1, 2)]
            figures.append([psnr(original, result.mean), *shares])
        score, one, two = np.mean(figures, axis=0)
        row(label, f"{score:.2f}", f"{one:.1%}", f"{two:.1%}", f"{np.min(figures, axis=0)[2]:.1%}")


def colour():
    header("astronaut.jpg, dithered by channel", "PSNR in dB")
    original = np.asarray(Image.open(ROOT / "examples/astronaut.jpg"))
    dots = np.dstack([dither(original[..., channel]) for channel in range(3)])
    apart = np.dstack([restore(dots[..., channel]) for channel in range(3)])
    for name, image in {
        "blur": blur(dots),
        "channels apart": apart,
        "`restore`": restore(dots),
    }.items():
        row(name, f"{psnr(original, image):.2f}")


if __name__ == "__main__":
    for table in (methods, sources, against_blur, identification, text, calibration, colour):
        if table.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            table()
