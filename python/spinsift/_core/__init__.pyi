from .criteria import *  # noqa: F403
from .discover import *  # noqa: F403
from .dither import *  # noqa: F403
from .filters import *  # noqa: F403
from .restore import *  # noqa: F403
from .scan import *  # noqa: F403
from .searches import *  # noqa: F403

__version__: str

def simd_level() -> str: ...
