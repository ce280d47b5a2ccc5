from ._motifs import logo as logo
from ._motifs import site_positions as site_positions
from ._motifs import spike_raster as spike_raster
from ._motifs import spike_statistics as spike_statistics
