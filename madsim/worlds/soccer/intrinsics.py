"""Two machine instructions for the feature kernels, which Numba has no words for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from madsim.arrays import emit_prefetch


@intrinsic  # type: ignore[untyped-decorator]
def copy_eight(typing: Any, out: Any, row: Any, at: Any, source: Any, first: Any, n: Any) -> Any:
    """In a kernel, `out[row, at : at + 8] = source[first : first + 8, n]`, from float64.

    Rows of float32 take all eight in one store. Numba would store them one by one, which takes
    longer than working the features out.
    """

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        def pointer(kind: Any, array: Any, *index: Any) -> Any:
            array = context.make_array(kind)(context, builder, array)
            return cgutils.get_item_pointer(context, builder, kind, array, index)

        target, line, left, origin, top, column = arguments
        steps = [top.type(k) for k in range(8)]
        loaded = [builder.load(pointer(source, origin, builder.add(top, k), column)) for k in steps]
        if out == types.float32[:, ::1]:
            eight = ir.VectorType(ir.DoubleType(), 8)(ir.Undefined)
            for k, number in zip(steps, loaded):
                eight = builder.insert_element(eight, number, k)
            eight = builder.fptrunc(eight, ir.VectorType(ir.FloatType(), 8))
            to = builder.bitcast(pointer(out, target, line, left), eight.type.as_pointer())
            builder.store(eight, to, align=4)
        else:
            for k, number in zip(steps, loaded):
                builder.store(number, pointer(out, target, line, builder.add(left, k)))

    return types.void(out, types.intp, types.intp, source, types.intp, types.intp), generate


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing: Any, out: Any, row: Any, at: Any) -> Any:
    """In a kernel, have the processor load the cache line of `out[row, at]`, without waiting."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        array = context.make_array(out)(context, builder, arguments[0])
        address = cgutils.get_item_pointer(context, builder, out, array, arguments[1:])
        emit_prefetch(builder, address)

    return types.void(out, types.intp, types.intp), generate
