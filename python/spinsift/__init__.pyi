from . import halftone as halftone
from . import io as io
from . import motifs as motifs
from . import plot as plot
from . import selection as selection
from ._core import __version__ as __version__
from ._core import simd_level as simd_level
