from ._filters import relevance_redundancy as relevance_redundancy
from ._motifs import logo as logo
from ._motifs import site_positions as site_positions
from ._motifs import spike_raster as spike_raster
from ._motifs import spike_statistics as spike_statistics
from ._selection import score_by_size as score_by_size
from ._selection import search_trace as search_trace
from ._selection import selection_frequency as selection_frequency
