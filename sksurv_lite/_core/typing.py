"""Short names for the array types in signatures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
# These two say what an array holds to the reader only: NumPy's stubs misjudge too many results.
type Floats = NDArray[Any]
type Ints = NDArray[Any]
type Bools = NDArray[np.bool_]
