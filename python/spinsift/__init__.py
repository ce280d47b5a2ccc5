"""Feature selection, motif discovery and halftoning by thermal and chaotic search."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
