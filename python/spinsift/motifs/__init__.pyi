from ._discover import Discovery as Discovery
from ._discover import discover as discover
from ._motif import Motif as Motif
from ._sampler import SamplerRun as SamplerRun
from ._sampler import chaotic_sampler as chaotic_sampler
from ._spikes import cv as cv
from ._spikes import lv as lv
