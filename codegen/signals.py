"""Integers that stand for real numbers, and weighted sums of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from enmhw.codegen.bounds import Interval
from enmhw.codegen.builder import Builder
from enmhw.codegen.ops import LARGEST, Sum


@dataclass(frozen=True)
class Grid:
    """The integers from `low` to `high` stand for `offset + scale × integer`."""

    low: int
    high: int
    scale: float
    offset: float
    #: Where values gather. Rounded weights are made to err least there.
    typical: int

    @classmethod
    def over(cls, interval: Interval, steps: int) -> "Grid":
        """From 0 to `steps`, with a point on the real 0 if the interval holds it."""
        if interval.span <= 1e-13 * max(-interval.low, interval.high):
            return cls(0, 0, 0.0, interval.low, 0)
        if interval.low < 0 < interval.high:
            zero = min(max(round(-interval.low / interval.span * steps), 1), steps - 1)
            scale = max(-interval.low / zero, interval.high / (steps - zero))
            return cls(0, steps, scale, -zero * scale, zero)
        return cls(0, steps, interval.span / steps, interval.low, steps // 2)

    @property
    def span(self) -> int:
        return self.high - self.low

    def real(self, integer: int) -> float:
        return self.offset + self.scale * integer

    def nearest(self, real: float) -> int:
        exact = (real - self.offset) / self.scale if self.scale else 0
        return round(min(max(exact, self.low), self.high))


class Signal(NamedTuple):
    x: int  # the operation that gives it
    grid: Grid
    #: Proven: how far it can be from the float network's value, when both stepped from the same state.
    error: float = 0.0


class Affine(NamedTuple):
    """`bias + Σ weight × signal`, in real numbers."""

    terms: Sequence[tuple[float, Signal]]
    bias: float

    @property
    def reach(self) -> float:
        """The scale of what an integer sum must hold, before anything cancels."""
        return sum(
            abs(weight * s.grid.scale) * (max(s.grid.high, 0) - min(s.grid.low, 0))
            for weight, s in self.terms
        )

    @property
    def is_narrow(self) -> bool:
        return all(signal.grid.span < 256 for _, signal in self.terms)


class Total(NamedTuple):
    """An integer sum that stands for `(x - zero) × unit`."""

    x: int
    zero: int
    unit: float
    error: float  # proven, as for a signal
    variance: float  # of what its own rounding adds


def fitting_shift(reach: float, wanted: int, room: float = LARGEST / 4) -> int:
    """The largest shift, up to `wanted`, that keeps a sum of this reach within `room`. May be negative."""
    return min(wanted, math.floor(math.log2(room / max(reach, 1))))


def add_sum(
    builder: Builder,
    form: Affine,
    unit: float,
    shift: int,
    name: str,
    align: int = 0,
    refine_from: float = math.inf,
) -> Total:
    """`form / unit`, rounded to the nearest, from weights that have `shift` fractional bits.

    Where a signal spans `refine_from` integers or more, and its weight's rounding could move the result by
    a quarter of a unit, a second sum gives that weight more bits.
    The result's zero is a multiple of `2**align`.
    """
    gain = 2**shift / unit
    terms, rests, worst = list[tuple[int, int]](), [], []
    level = form.bias * gain + (2**shift - 1) / 2
    for weight, signal in form.terms:
        exact = weight * signal.grid.scale * gain
        word, span = round(exact), signal.grid.span
        if span >= refine_from and abs(exact - word) * span > 2**shift / 4:
            worst.append(len(terms))
            if span > 255 and shift == 8 and abs(exact) * span < 2**19:
                word = 0  # a wide product is dear, and one in the second sum can carry the whole weight
        terms.append((word, signal.x))
        rests.append((exact - word, signal))
        level += weight * signal.grid.real(signal.grid.typical) * gain - word * signal.grid.typical

    slack = 0.5
    if worst:
        reach = sum(max(abs(rests[i][0]), 1) * builder.ranges[rests[i][1].x].magnitude for i in worst)
        bits, words = max(0, fitting_shift(reach, 8)), []
        for i in worst:
            rest, signal = rests[i]
            words.append((word := round(rest * 2**bits), signal.x))
            rests[i] = (rest - word / 2**bits, signal)
            level -= word / 2**bits * signal.grid.typical
        fine, zero = _add_shifted(builder, words, 2**bits // 2, bits, f"fine_{name}")
        terms.append((1, fine))
        level, slack = level - zero, 1.0

    x, zero = _add_shifted(builder, terms, math.floor(level + 0.5), shift, f"sum_{name}", align)
    drifts = [abs(rest) * max(s.grid.typical - s.grid.low, s.grid.high - s.grid.typical) for rest, s in rests]
    inherited = sum(abs(weight) * signal.error for weight, signal in form.terms)
    error = inherited + (sum(drifts) + slack) / gain + unit / 2
    return Total(x, zero, unit, error, sum((drift / gain) ** 2 for drift in drifts) / 2 + unit**2 / 12)


def _add_shifted(
    builder: Builder, terms: Sequence[tuple[int, int]], bias: int, shift: int, name: str, align: int = 0
) -> tuple[int, int]:
    """The sum, moved to start at 0 so that it needs no sign and few bits; and where its own 0 now lies."""
    kept = tuple((weight, x) for weight, x in terms if weight)
    zero = -(Sum(kept, bias).total(builder.ranges).low >> shift + align) << align
    return builder.add(Sum(kept, bias + (zero << shift), shift, name=name)), zero


def add_window(builder: Builder, total: Total, unit: float, steps: int, name: str) -> tuple[int, int]:
    """The total in `unit`s, clamped from 0 to `steps`; and the integer that now stands for 0.

    The total's own unit is that one, or a power of two coarser if its weights are huge.
    """
    coarse, found = round(total.unit / unit), builder.ranges[total.x]
    if total.zero >= found.high or (found.low - total.zero) * coarse >= steps:
        return builder.add(Sum(bias=0 if total.zero >= found.high else steps, name=name)), 0
    x = builder.clamp(total.x, total.zero, total.zero - (-steps // coarse), name)
    if coarse == 1:
        return x, total.zero
    x = builder.add(Sum(((min(coarse, steps), builder.offset(x, -total.zero, name)),), name=name))
    return builder.clamp(x, 0, steps, name), 0
