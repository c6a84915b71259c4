"""A rough price for a program, by which the search tells the cheaper of two precisions."""

from collections.abc import Sequence

from enmhw.codegen.layout import is_three_bytes_wide
from enmhw.codegen.ops import Lookup, Op, Range, Sum
from enmhw.codegen.program import IntType, Program

# What a byte of table is worth, in cycles. Straight-line code takes about two bytes for each cycle.
_TABLE_BYTE = {"speed": 0.02, "size": 0.5}


def cost(program: Program) -> float:
    """About the cycles of a step on an AVR, the chip on which precision is dearest."""
    tables = sum(len(table) * IntType.holding(*table).bits // 8 for table in program.tables)
    return sum(_cycles(op, program.ranges) for op in program.ops) + _TABLE_BYTE[program.optimize] * tables


def _cycles(op: Op, ranges: Sequence[Range]) -> int:
    if not isinstance(op, Sum):
        return 45 if isinstance(op, Lookup) and op.shift else 10
    terms = [(abs(weight), IntType.holding(*ranges[x]).bits // 8) for weight, x in op.terms]
    if is_three_bytes_wide(op, ranges):
        products = 8 + sum(size * (8 + 5 * (weight > 255)) for weight, size in terms)
    elif op.total(ranges).span < 2**16 or all(size == 1 and weight <= 256 for weight, size in terms):
        products = sum(
            2 if weight == 1 else 7 if size == 1 and weight < 256 else 11 for weight, size in terms
        )
    else:
        products = 8 + sum(5 if weight == 1 else 40 * max(size // 2, 1) for weight, size in terms)
    return products + 6 * (op.shift % 8 > 0)
