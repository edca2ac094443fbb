"""The look-up at the heart of the CPU gather, as portable vector code.

LLVM will not vectorise a loop that loads from computed indices. Spelled out, eight results take eight
paired loads, two shuffles and two multiply-adds, which is twice as fast as the scalar loop.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

WIDTH = 8  # float32 values in a 256-bit register, as in AVX2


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

        def pointer(data: Any, offset: Any, count: int) -> Any:
            vector = ir.VectorType(ir.FloatType(), count)
            return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())

        def load(data: Any, offset: Any, count: int) -> Any:
            return builder.load(pointer(data, offset, count), align=4)

        def shuffle(left: Any, right: Any, order: list[int]) -> Any:
            mask = ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
            return builder.shuffle_vector(left, right, mask)

        # One load for each pixel takes its two bins in every lane. The loads are then joined in pairs.
        parts = []
        for i in range(pixels):
            lower_bin = builder.load(builder.gep(bins_at, [builder.add(pixel, index(i))]))
            offset = builder.mul(builder.zext(lower_bin, index), index(depth))
            parts.append(load(trace_at, offset, 2 * depth))
        while len(parts) > 1:
            order = list(range(2 * parts[0].type.count))
            parts = [shuffle(left, right, order) for left, right in zip(parts[::2], parts[1::2], strict=True)]

        start = builder.mul(pixel, index(depth))
        total = load(sums_at, start, WIDTH)
        for side, weights_at in enumerate((lower_at, upper_at)):
            order = [(2 * (i // depth) + side) * depth + i % depth for i in range(WIDTH)]
            values = shuffle(parts[0], parts[0], order)
            weights = load(weights_at, pixel, pixels)
            weights = shuffle(weights, weights, [i // depth for i in range(WIDTH)])
            product = builder.fmul(values, weights, flags=["contract"])
            total = builder.fadd(total, product, flags=["contract"])
        builder.store(total, pointer(sums_at, start, WIDTH), align=4)

    return types.void(sums, trace, bins, lower, upper, types.int64, lanes), generate
