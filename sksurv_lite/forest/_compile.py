"""How the forest's kernels are compiled.

They allocate nothing: NumPy makes every array they use. That lets Numba drop its reference
counting, which would otherwise cost more than the arithmetic in a small node.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from sksurv_lite._core.jit import kernel

# One item of a structured array. In a kernel its fields are attributes.
type Record = Any

# Numba compiles a kernel again for each literal or type of integer that it is passed. This cast
# prevents that, and unlike `np.int64` it may stand where an `int` is declared.
int64: Any = np.int64

COLUMNS_IN_A_LINE = 8  # of the cache, which has 64 bytes

_ZERO_AND_ONE = np.array([0.0, 1.0])


def entry_kernel[Function: Callable[..., Any]](function: Function, **options: bool) -> Function:
    """Compile a kernel that Python calls."""
    return kernel(function, _nrt=False, **options)


def inner_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a kernel that only other kernels call, which takes much less time."""
    return entry_kernel(function, no_cpython_wrapper=True)


def inlined_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a kernel into its callers. In a small node, passing arrays rivals using them."""
    return entry_kernel(function, no_cpython_wrapper=True, forceinline=True)


@inner_kernel
def indicator(flag: bool) -> float:
    """Return 0.0 or 1.0 by a look-up. A cast would compile to a branch, often mispredicted."""
    return _ZERO_AND_ONE[np.uint64(flag)]


def instruction(function: Callable[..., Any]) -> Callable[..., None]:
    """Define what Numba has no words for. Kernels call it without its first argument."""
    return intrinsic(function)


@instruction
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start to load an item of a contiguous array, without waiting. Any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        first = context.make_array(array)(context, builder, arguments[0]).data
        item = builder.gep(first, [context.cast(builder, arguments[1], index, types.intp)])
        address = builder.bitcast(item, ir.IntType(8).as_pointer())
        to_read, every_cache, as_data = map(ir.IntType(32), (0, 3, 1))
        values = address, to_read, every_cache, as_data
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind), values
        )

    return types.void(array, index), generate
