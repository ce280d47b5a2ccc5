"""Turning and sizing an image for a panel."""

from typing import NamedTuple

from PIL import Image

from spinsift import _core
from spinsift.halftone._images import Pixels, pixels_of
from spinsift.halftone._palettes import RGB
from spinsift.halftone._pillow import flatten, grey_of
from spinsift.halftone._plan import Plan

_CLOCKWISE = {
    90: Image.Transpose.ROTATE_270,
    180: Image.Transpose.ROTATE_180,
    270: Image.Transpose.ROTATE_90,
}


class Panel(NamedTuple):
    """A clockwise turn, then a size that is reached by cropping or by padding.

    A side of 0 keeps the image's proportions, as on a roll of paper.
    """

    rotate: int
    size: tuple[int, int] | None
    fit: str
    background: RGB

    def pixels_of(self, page: Image.Image, plan: Plan) -> Pixels:
        """Return the pixels of an upright page as they lie on the panel."""
        if not (self.rotate or self.size):
            return plan.pixels_of(page)
        image = flatten(page, plan.has_color, plan.input_levels, self.background)
        dpi = page.info.get("dpi")
        if self.rotate:
            image = image.transpose(_CLOCKWISE[self.rotate])
            dpi = dpi[::-1] if dpi and self.rotate != 180 else dpi
        if self.size and (size := self._size_for(image, self.size)) != image.size:
            _core.check_dither_size(*size, 8)
            image = self._sized(image, size)
        return pixels_of(image, plan.has_color)._replace(dpi=dpi)

    def _size_for(self, image: Image.Image, size: tuple[int, int]) -> tuple[int, int]:
        scale = 1 if self.fit == "center" else size[0] / image.width or size[1] / image.height
        width, height = (max(1, round(side * scale)) for side in image.size)
        return size[0] or width, size[1] or height

    def _sized(self, image: Image.Image, size: tuple[int, int]) -> Image.Image:
        ratios = [wanted / found for wanted, found in zip(size, image.size, strict=True)]
        if self.fit == "crop" or (self.fit == "pad" and 0 in (self.size or ())):
            width, height = (min(n / max(ratios), m) for n, m in zip(size, image.size, strict=True))
            left, top = (image.width - width) / 2, (image.height - height) / 2
            return _resized(image, size, (left, top, left + width, top + height))
        if self.fit == "pad":
            width, height = (max(1, round(side * min(ratios))) for side in image.size)
            image = _resized(image, (width, height), None)
        if image.mode == "L" and len(set(self.background)) > 1:
            image = image.convert("RGB")
        grey = grey_of(self.background) * (257 if image.mode == "I;16" else 1)
        canvas = Image.new(image.mode, size, self.background if image.mode == "RGB" else grey)
        canvas.paste(image, ((size[0] - image.width) // 2, (size[1] - image.height) // 2))
        return canvas


def _resized(
    image: Image.Image, size: tuple[int, int], box: tuple[float, float, float, float] | None
) -> Image.Image:
    shortcut = None if image.mode == "I;16" else 3.0  # Pillow cannot reduce 16-bit images
    return image.resize(size, Image.Resampling.LANCZOS, box, reducing_gap=shortcut)
