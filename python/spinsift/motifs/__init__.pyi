from ._motif import Motif as Motif
