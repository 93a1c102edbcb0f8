"""The types that sound files, sound cards and sound models share."""

import numpy as np
from numpy.typing import NDArray

CLASSES = ("quiet", "unknown", "lightning")
Signal32 = NDArray[np.float32]
