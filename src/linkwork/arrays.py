"""The types of NumPy's arrays."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Bools: TypeAlias = NDArray[np.bool]
Indices: TypeAlias = NDArray[np.intp]
Objects: TypeAlias = NDArray[np.object_]
Pixels: TypeAlias = NDArray[np.uint8]
