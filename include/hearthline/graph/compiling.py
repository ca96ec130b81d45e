"""Decorators and processor instructions for the loops that Numba compiles.

Numba's cache notices a change only in the file of the compiled function itself. After changing an
`inlined` function that other files call, delete the `__pycache__` folders beside them.
"""

from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic, register_jitable

# For a loop that Python calls. It releases the interpreter lock, so threads can share the work.
compiled: Any = njit(cache=True, nogil=True, error_model="numpy")
# For a helper of such loops, which becomes part of each and so needs no cache of its own.
inlined = register_jitable(forceinline=True, error_model="numpy")


def _popcount(context: Any, word: Any) -> Any:
    """The number of set bits in a 64-bit word."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


def _lowest_bit(context: Any, word: Any) -> Any:
    """The position of a 64-bit word's lowest set bit, or 64 if it has none."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.uint64), generate


def _prefetch(context: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` of a contiguous array into the cache. Any index is safe.

    Lines that call each other are far apart in memory, so a loop over pairs mostly waits for it.
    Asking for what it will need some steps ahead lets those waits overlap.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        view = context.make_array(array)(context, builder, arguments[0])
        offset = arguments[1]
        for axis in range(1, array.ndim):
            offset = builder.mul(offset, builder.extract_value(view.shape, axis))
        address = builder.bitcast(builder.gep(view.data, [offset]), ir.IntType(8).as_pointer())
        flags = [ir.IntType(32)(flag) for flag in (0, 3, 1)]  # to read, to keep, data
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in (address, *flags)])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, *flags])

    return types.void(array, types.int64), generate


popcount: Any = intrinsic(_popcount)
lowest_bit: Any = intrinsic(_lowest_bit)
prefetch: Any = intrinsic(_prefetch)
