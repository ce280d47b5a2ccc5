from ._fasta import read_fasta as read_fasta
from ._fasta import write_fasta as write_fasta
from ._image import read_image as read_image
from ._image import write_image as write_image
from ._motifs import read_motifs as read_motifs
from ._motifs import write_motifs as write_motifs
from ._table import read_table as read_table
from ._table import write_table as write_table
