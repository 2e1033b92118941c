from .footprint import estimate_memory as estimate_memory
from .model import Model as Model
from .result import Segmentation as Segmentation
from .segmenter import Segmenter as Segmenter
from .segmenter import segment as segment
from .training import train as train
