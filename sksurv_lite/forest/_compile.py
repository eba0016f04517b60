"""How the forest's kernels are compiled.

They allocate nothing: NumPy makes every array they use. That lets Numba drop its reference
counting, which would otherwise cost more than the arithmetic in a small node.
"""

from typing import Any, TypeAlias

import numpy as np

from sksurv_lite._core.jit import Function, kernel

# One item of a structured array. In a kernel its fields are attributes.
Record: TypeAlias = Any

# Numba compiles a kernel again for each literal or type of integer that it is passed. This cast
# prevents that, and unlike `np.int64` it may stand where an `int` is declared.
int64: Any = np.int64

_ZERO_AND_ONE = np.array([0.0, 1.0])


def entry_kernel(function: Function, **options: bool) -> Function:
    """Compile a kernel that Python calls."""
    return kernel(function, _nrt=False, **options)


def inner_kernel(function: Function) -> Function:
    """Compile a kernel that only other kernels call, which takes much less time."""
    return entry_kernel(function, no_cpython_wrapper=True)


def inlined_kernel(function: Function) -> Function:
    """Compile a kernel into its callers. In a small node, passing arrays rivals using them."""
    return entry_kernel(function, no_cpython_wrapper=True, forceinline=True)


@inner_kernel
def indicator(flag: bool) -> float:
    """Return 0.0 or 1.0 by a look-up. A cast would compile to a branch, often mispredicted."""
    return _ZERO_AND_ONE[np.uint64(flag)]
