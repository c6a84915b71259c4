"""The operations of a `Program`. Each gives one integer; an operand is the index of an earlier one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, StrictInt

from enmhw.network import stored

#: No value, product or partial sum goes beyond ±this, the small integer of a 32-bit MicroPython.
LARGEST = 2**30 - 1

Int = Annotated[int, Field(strict=True, ge=-LARGEST, le=LARGEST)]
Index = Annotated[int, Field(strict=True, ge=0)]
Shift = Annotated[int, Field(strict=True, ge=0, le=29)]
Renumber = Callable[[int], int]


class Range(NamedTuple):
    low: int
    high: int

    @property
    def span(self) -> int:
        return self.high - self.low

    @property
    def magnitude(self) -> int:
        return max(-self.low, self.high)

    def within(self, low: int, high: int) -> bool:
        return low <= self.low and self.high <= high


@dataclass(frozen=True)
class _Named:
    #: What a reader of the generated code should call the value. It has no effect on the result.
    name: str = field(default="", compare=False, kw_only=True)

    @property
    def operands(self) -> tuple[int, ...]:
        return ()

    def renumbered(self, new: Renumber) -> Self:
        return self


@dataclass(frozen=True)
class _Unary(_Named):
    x: Index

    @property
    def operands(self) -> tuple[int, ...]:
        return (self.x,)

    def renumbered(self, new: Renumber) -> Self:
        return replace(self, x=new(self.x))


@stored
@dataclass(frozen=True)
class Read(_Named):
    """An input, clamped to its raw range."""

    input: Index
    op: Literal["read"] = "read"


@stored
@dataclass(frozen=True)
class Recall(_Named):
    """What the last step stored."""

    state: Index
    op: Literal["recall"] = "recall"


@stored
@dataclass(frozen=True)
class Sum(_Named):
    """`(bias + Σ weight × operand) >> shift`. A total that is shifted is never negative."""

    terms: tuple[tuple[Int, Index], ...] = ()
    bias: Int = 0
    shift: Shift = 0
    op: Literal["sum"] = "sum"

    @property
    def operands(self) -> tuple[int, ...]:
        return tuple(x for _, x in self.terms)

    def renumbered(self, new: Renumber) -> Self:
        return replace(self, terms=tuple((weight, new(x)) for weight, x in self.terms))

    def total(self, ranges: Sequence[Range]) -> Range:
        """The range before the shift."""
        low = high = self.bias
        for weight, x in self.terms:
            low += weight * ranges[x][weight < 0]
            high += weight * ranges[x][weight > 0]
        return Range(low, high)

    def peak(self, ranges: Sequence[Range]) -> int:
        """The largest magnitude on the way, when terms are added to the bias in any order."""
        low = high = self.bias
        largest = 0
        for weight, x in self.terms:
            least, most = weight * ranges[x][weight < 0], weight * ranges[x][weight > 0]
            low += least if least < 0 else 0
            high += most if most > 0 else 0
            largest = max(largest, -least, most, abs(weight))
        return max(-low, high, largest)


@stored
@dataclass(frozen=True)
class Clamp(_Unary):
    low: Int
    high: Int
    op: Literal["clamp"] = "clamp"


@stored
@dataclass(frozen=True)
class Lookup(_Unary):
    """Entry `(x >> shift) - first` of a table.

    The bits that are shifted out interpolate towards the next entry, rounding to the nearest, halves up.
    """

    table: Index
    first: Int = 0
    shift: Shift = 0
    op: Literal["lookup"] = "lookup"

    def entries(self, ranges: Sequence[Range]) -> range:
        """The entries that it can read."""
        low, high = ranges[self.x]
        return range(
            (low >> self.shift) - self.first, (high >> self.shift) - self.first + 1 + (self.shift > 0)
        )


@stored
@dataclass(frozen=True)
class Test:
    """Compares `x` with a constant, or looks at the bits of `x` that the constant marks."""

    x: Index
    relation: Literal[">", "<=", "set", "clear"]
    constant: Int

    __test__ = False  # not for pytest to collect


@stored
@dataclass(frozen=True)
class Logic(_Named):
    """1 if every test of some clause holds, else 0."""

    clauses: tuple[tuple[Test, ...], ...]
    op: Literal["logic"] = "logic"

    @property
    def operands(self) -> tuple[int, ...]:
        return tuple(test.x for clause in self.clauses for test in clause)

    def renumbered(self, new: Renumber) -> Self:
        clauses = tuple(tuple(replace(test, x=new(test.x)) for test in clause) for clause in self.clauses)
        return replace(self, clauses=clauses)


@stored
@dataclass(frozen=True)
class Argmax(_Named):
    """The place of the largest operand, the first on a tie."""

    choices: tuple[StrictInt, ...]
    op: Literal["argmax"] = "argmax"

    @property
    def operands(self) -> tuple[int, ...]:
        return self.choices

    def renumbered(self, new: Renumber) -> Self:
        return replace(self, choices=tuple(map(new, self.choices)))


Op = Annotated[Read | Recall | Sum | Clamp | Lookup | Logic | Argmax, Field(discriminator="op")]
