"""The ways a halftone can have been turned, which the command lists without importing NumPy."""

ORIENTATIONS = (
    "upright",
    "rotate-90",
    "rotate-180",
    "rotate-270",
    "flip-left-right",
    "flip-top-bottom",
    "transpose",
    "transverse",
)
