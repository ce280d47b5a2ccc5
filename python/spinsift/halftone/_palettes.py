"""Palettes: the colours that a device shows, and the codes that it takes for them."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, TypeAlias

from spinsift._checks import check_choice, check_integer

RGB: TypeAlias = tuple[int, int, int]
Color: TypeAlias = str | int | Sequence[int]

WHITE = (255, 255, 255)

_HEX_COLOR = re.compile("#[0-9a-fA-F]{6}")


@dataclass(frozen=True, init=False)
class Palette:
    """The colours that a device shows, and the codes that it takes for them.

    Parameters
    ----------
    colors : sequence
        2 to 256 colours as they look on the device. Each is ``"#rrggbb"``, a CSS name,
        ``(red, green, blue)`` or a grey, from 0 to 255.
    codes : sequence, optional
        What ``dither(..., output="codes")`` gives for each colour: all integers from 0 to 255, or
        all colours, for a driver that expects pure red, pure blue and so on. By default the
        colours are numbered from 0.

    Examples
    --------
    >>> panel = Palette(["#202020", "#c8c8c0", "#901818"], codes=[0, 1, 3])
    >>> panel.colors[1], panel.blank
    ((200, 200, 192), 1)
    >>> Palette.preset("spectra6").codes
    (0, 1, 2, 3, 5, 6)
    """

    colors: tuple[RGB, ...]
    codes: tuple[int, ...] | tuple[RGB, ...]

    def __init__(self, colors: Iterable[Color], codes: Iterable[Color] | None = None) -> None:
        colors = _listed("palette", colors)
        checked = tuple([as_rgb(color, "palette") for color in colors])
        if not 2 <= len(checked) <= 256:
            raise ValueError(f"palette must have 2 to 256 colours, not {len(checked)}")
        if len(set(checked)) == 1:
            raise ValueError("palette must have at least two different colours")
        if len(set(checked)) < len(checked) and all(map(_is_number, colors)):
            raise ValueError("palette repeats a grey; if these are channels, group them in threes")
        object.__setattr__(self, "colors", checked)
        object.__setattr__(self, "codes", _checked_codes(codes, len(checked)))

    @staticmethod
    @cache
    def preset(name: str) -> Palette:
        """Return a built-in palette, such as ``"acep7"``, ``"spectra6"`` or ``"gameboy"``."""
        colors, codes = PRESETS[check_choice("palette", name, PRESETS)]
        return Palette([f"#{color}" for color in colors.split()], codes)

    @cached_property
    def blank(self) -> Any:
        """The code of the lightest colour, with which to pad packed rows."""
        return self.codes[self.colors.index(max(self.colors, key=sum))]

    @cached_property
    def _color_bytes(self) -> bytes:
        return bytes(itertools.chain.from_iterable(self.colors))

    @cached_property
    def _code_bytes(self) -> bytes:
        return b"".join(bytes(code if isinstance(code, tuple) else [code]) for code in self.codes)

    @cached_property
    def _indexed(self) -> tuple[bytes, bytes]:
        """Each colour's index in mode "P", which is its code where possible, and that palette."""
        by_code: dict[Any, RGB] = dict(zip(self.codes, self.colors, strict=True))
        if len(by_code) < len(self.codes) or not _is_number(self.blank):
            return bytes(range(len(self.colors))), self._color_bytes
        unused = min(self.colors, key=sum)
        colors = (by_code.get(code, unused) for code in range(max(by_code) + 1))
        return self._code_bytes, bytes(itertools.chain.from_iterable(colors))


def _cube(*steps: str) -> str:
    return " ".join(map("".join, itertools.product(steps, repeat=3)))


# "acep7" and "spectra6" have the colours that Pimoroni's inky library gives for those panels.
PRESETS: dict[str, tuple[str, Sequence[int] | None]] = {
    "black-white-red": ("000000 ffffff ff0000", None),
    "black-white-yellow": ("000000 ffffff ffff00", None),
    "black-white-yellow-red": ("000000 ffffff ffff00 ff0000", None),
    "acep7": ("393039 ffffff 3a5b46 3d3b5e 9c484b d0be47 b16a49", None),
    "acep7-pure": ("000000 ffffff 00ff00 0000ff ff0000 ffff00 ff8c00", None),
    "spectra6": ("000000 a1a4a5 d0be47 9c484b 3d3b5e 3a5b46", (0, 1, 2, 3, 5, 6)),
    "spectra6-pure": ("000000 ffffff ffff00 ff0000 0000ff 00ff00", (0, 1, 2, 3, 5, 6)),
    "gameboy": ("0f380f 306230 8bac0f 9bbc0f", None),
    "cga": (
        "000000 0000aa 00aa00 00aaaa aa0000 aa00aa aa5500 aaaaaa "
        "555555 5555ff 55ff55 55ffff ff5555 ff55ff ffff55 ffffff",
        None,
    ),
    "rgb8": (_cube("00", "ff"), None),
    "rgb64": (_cube("00", "55", "aa", "ff"), None),
    "web": (_cube("00", "33", "66", "99", "cc", "ff"), None),
}


@cache
def greys(levels: int) -> Palette:
    """Return evenly spaced greys from black to white."""
    return Palette((510 * level + levels - 1) // (2 * levels - 2) for level in range(levels))


def palette_key(palette: Any) -> Any:
    """Return a list, an array or a Pillow "P" image of colours as a tuple, which can be hashed."""
    if hasattr(palette, "getpalette"):
        channels = palette.getpalette() or []
        return tuple(zip(channels[::3], channels[1::3], channels[2::3], strict=True))
    palette = palette.tolist() if hasattr(palette, "tolist") else palette
    if type(palette) is list:
        return tuple([tuple(color) if type(color) is list else color for color in palette])
    return palette


def as_palette(palette: Any) -> Palette:
    """Return the palette that a name or a sequence of colours stands for."""
    if isinstance(palette, str):
        return Palette.preset(palette)
    return palette if isinstance(palette, Palette) else Palette(palette)


def as_rgb(color: Any, name: str) -> RGB:
    """Return a colour as three integers; ``name`` names the argument in errors."""
    if type(color) in (tuple, list) and len(color) == 3:
        red, green, blue = color
        if type(red) is type(green) is type(blue) is int and 0 <= red | green | blue <= 255:
            return red, green, blue
    if isinstance(color, str):
        return _parse(color, name)
    channels = [color] * 3 if _is_number(color) else list(color)
    if len(channels) != 3 or not all(map(_is_number, channels)):
        raise ValueError(f"{name} has the colour {color!r}, which is not (red, green, blue)")
    red, green, blue = (_as_byte(channel, name) for channel in channels)
    return red, green, blue


def _checked_codes(codes: Iterable[Color] | None, count: int) -> tuple[Any, ...]:
    if codes is None:
        return tuple(range(count))
    if len(given := _listed("codes", codes)) != count:
        raise ValueError(f"palette has {count} colours but {len(given)} codes")
    numbered = list(map(_is_number, given))
    if any(numbered) != all(numbered):
        raise ValueError("codes must be all integers or all colours")
    as_code = _as_byte if all(numbered) else as_rgb
    return tuple(as_code(code, "codes") for code in given)


def _parse(color: str, name: str) -> RGB:
    if _HEX_COLOR.fullmatch(color):
        red, green, blue = bytes.fromhex(color[1:])
        return red, green, blue
    from PIL import ImageColor

    try:
        channels = ImageColor.getrgb(color.strip())
    except ValueError as error:
        raise ValueError(f"{name} has {color!r}, which is not a colour like '#ff8000'") from error
    return as_rgb(channels, name)


def _is_number(value: Any) -> bool:
    return type(value) is int or not isinstance(value, Iterable)


def _as_byte(value: Any, name: str) -> int:
    return check_integer(f"each value in {name}", value, 0, 255)


def _listed(name: str, values: Any) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a sequence, not {values!r}")
    return list(values.tolist() if hasattr(values, "tolist") else values)
