"""The look-up at the heart of the CPU gather, as portable vector code.

LLVM will not vectorise a loop that loads from computed places. Spelled out, eight results take eight
paired loads, two shuffles and two multiply-adds, which is twice as fast as the scalar loop.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

WIDTH = 8


@intrinsic  # type: ignore[untyped-decorator]
def accumulate(
    _: Any, sums: Any, trace: Any, bins: Any, lower: Any, upper: Any, first: Any, lanes: Any
) -> Any:
    """Add interpolated samples to the ``WIDTH / len(lanes)`` pixels from `first` on.

    For pixel i and lane l, ``sums[i, l] += lower[i] * trace[bins[i], l] + upper[i] * trace[bins[i] + 1, l]``.
    Both arrays are flat. Only the length of the tuple `lanes` matters: it is known at compile time.
    """
    depth = lanes.count
    pixels = WIDTH // depth
    index = ir.IntType(64)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        sums_at, trace_at, bins_at, lower_at, upper_at = (
            context.make_array(kind)(context, builder, array).data
            for kind, array in zip(signature.args[:5], arguments, strict=False)
        )
        pixel = arguments[5]

        def place(data: Any, offset: Any, count: int) -> Any:
            return builder.bitcast(
                builder.gep(data, [offset]), ir.VectorType(ir.FloatType(), count).as_pointer()
            )

        def load(data: Any, offset: Any, count: int) -> Any:
            return builder.load(place(data, offset, count), align=4)

        def pick(left: Any, right: Any, order: list[int]) -> Any:
            return builder.shuffle_vector(
                left, right, ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
            )

        parts = []
        for i in range(pixels):
            found = builder.load(builder.gep(bins_at, [builder.add(pixel, index(i))]))
            parts.append(load(trace_at, builder.mul(builder.zext(found, index), index(depth)), 2 * depth))
        while len(parts) > 1:
            order = list(range(2 * parts[0].type.count))
            parts = [pick(left, right, order) for left, right in zip(parts[::2], parts[1::2], strict=True)]

        start = builder.mul(pixel, index(depth))
        total = load(sums_at, start, WIDTH)
        for side, weights_at in enumerate((lower_at, upper_at)):
            values = pick(
                parts[0], parts[0], [(2 * (i // depth) + side) * depth + i % depth for i in range(WIDTH)]
            )
            weights = load(weights_at, pixel, pixels)
            weights = pick(weights, weights, [i // depth for i in range(WIDTH)])
            total = builder.fadd(total, builder.fmul(values, weights, flags=["contract"]), flags=["contract"])
        builder.store(total, place(sums_at, start, WIDTH), align=4)

    return types.void(sums, trace, bins, lower, upper, types.int64, lanes), generate
