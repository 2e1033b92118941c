from .cancellation import Cancelled as Cancelled
from .energy import Energy as Energy
from .inference import diverse as diverse
from .inference import minimize as minimize
from .segmentation import Model as Model
from .segmentation import Segmenter as Segmenter
from .segmentation import segment as segment
from .settings import Settings as Settings
