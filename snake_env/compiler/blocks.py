"""Copying a few bytes in one instruction, where a loop would first spend longer on setting out."""

from typing import Any

import numpy as np
from numba.core import cgutils, config, types
from numba.extending import intrinsic

BLOCK = 32  # bytes


def _interpreted(target: np.ndarray, to: int, source: np.ndarray, start: int) -> None:
    target[to : to + BLOCK] = source[start : start + BLOCK]


def _compiled(typing: Any, target: Any, to: Any, source: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        places = [
            builder.gep(context.make_array(kind)(context, builder, array).data, [index])
            for kind, array, index in ((target, *values[:2]), (source, *values[2:]))
        ]
        cgutils.raw_memcpy(builder, *places, context.get_constant(types.intp, BLOCK), 1)

    return types.void(target, types.intp, source, types.intp), generate


# Both arrays are flat bytes with no gaps. Nothing checks that a block lies inside them.
copy_block: Any = _interpreted if config.DISABLE_JIT else intrinsic(_compiled)
