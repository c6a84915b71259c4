"""Numbers that stand for a network's signals. Arithmetic on them builds the network.

Linear steps only change a `Sum`, so scaling and normalization fold into the next neuron's weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enmhw.errors import InputError
from enmhw.importers.draft import OPEN, open_inputs, open_output
from enmhw.network import LARGEST, Activation, Network, Neuron, Output, Synapse
from enmhw.reference import Floats

MAX_PARAMETERS, MAX_NEURONS = 250_000, 4096


class Inexpressible(Exception):
    """An operator is used in a way that no network can follow."""


class Sum:
    """`weights[0] + Σ weights[i] × signal i`, where signals count from 1: the inputs, then the neurons."""

    def __init__(self, weights: Floats, clip_of: "tuple[Sum, float, float] | None" = None) -> None:
        self.weights = weights
        self.clip_of = clip_of  # an output's own range can do this clipping, with no neuron

    def padded(self, size: int) -> Floats:
        return np.pad(self.weights, (0, size - len(self.weights)))

    def __add__(self, other: Any) -> "Sum":
        other = as_sum(other)
        size = max(len(self.weights), len(other.weights))
        return Sum(self.padded(size) + other.padded(size))

    def __mul__(self, factor: Any) -> "Sum":
        return Sum(self.weights * float(factor))

    def __truediv__(self, divisor: Any) -> "Sum":
        return Sum(self.weights / float(divisor))

    def __neg__(self) -> "Sum":
        return self * -1

    def __sub__(self, other: Any) -> "Sum | Ranked":
        return Ranked(self, other) if isinstance(other, Shift) else self + -other

    def __rsub__(self, other: Any) -> "Sum":
        return -self + as_sum(other)

    __radd__, __rmul__ = __add__, __mul__


class Shift:
    """A quantity that several scores share, such as the logarithm of a softmax's divisor."""


@dataclass(frozen=True)
class Ranked:
    """A value that no network can compute, but that ranks as `score` does among those of the same `shift`."""

    score: Sum
    shift: Shift


@dataclass(frozen=True)
class Choice:
    """The index of the largest score."""

    scores: tuple[Sum, ...]


def as_sum(value: Any) -> Sum:
    """Of a sum or a constant."""
    return value if isinstance(value, Sum) else Sum(np.array([float(value)]))


def scores_of(values: Sequence[Any]) -> list[Sum]:
    """Sums that rank as these values do."""
    if all(isinstance(value, Ranked) and value.shift is values[0].shift for value in values):
        return [value.score for value in values]
    return [as_sum(value) for value in values]


def product(left: NDArray[Any], right: NDArray[Any]) -> NDArray[Any]:
    """A matrix product of signals and constants, in either order."""
    if right.dtype == object:
        if left.dtype == object:
            raise Inexpressible("it multiplies signals by each other")
        return product(right.T, left.T).T
    sums = [as_sum(value) for value in left.ravel()]
    size = max(len(value.weights) for value in sums)
    stacked = np.array([value.padded(size) for value in sums]).reshape(*left.shape, size)
    weights = np.moveaxis(np.moveaxis(stacked, -1, 0) @ right.astype(np.float64), 0, -1)
    return np.array([Sum(row) for row in weights.reshape(-1, size)]).reshape(weights.shape[:-1])


class Builder:
    def __init__(self, inputs: int) -> None:
        self._inputs = open_inputs(inputs)
        self._neurons: dict[int, tuple[Activation, Sum]] = {}  # by their number as a signal
        self._parameters = 0
        self.inputs = np.array([_signal(number) for number in range(1, inputs + 1)])

    def neuron(self, activation: Activation, total: Sum) -> Sum:
        self._parameters += int(np.count_nonzero(total.weights))
        if self._parameters > MAX_PARAMETERS:
            raise InputError(f"the model has more than the limit of {MAX_PARAMETERS:,} parameters")
        if len(self._neurons) == MAX_NEURONS:
            raise InputError(f"the model has more than the limit of {MAX_NEURONS:,} neurons")
        if not (np.abs(total.weights) <= LARGEST).all():
            raise InputError(f"the model has a weight that is not a finite number within ±{LARGEST:g}")
        number = 1 + len(self._inputs) + len(self._neurons)
        self._neurons[number] = activation, total
        return _signal(number)

    def clip(self, total: Sum, low: float = -OPEN, high: float = OPEN) -> Sum:
        low, high = max(float(low), -OPEN), min(float(high), OPEN)
        if low >= high:
            return total * 0 + high
        if high == OPEN:
            clipped = total if low == -OPEN else self.neuron("relu", total + -low) + low
        elif low == -OPEN:
            clipped = high - self.neuron("relu", high - total)
        else:
            middle, reach = (low + high) / 2, (high - low) / 2
            clipped = self.neuron("clamped", (total + -middle) / reach) * reach + middle
        inner, floor, ceiling = total.clip_of or (total, -OPEN, OPEN)
        nested = (inner, max(low, floor), min(high, ceiling))
        return Sum(clipped.weights, nested if nested[1] < nested[2] else None)

    def choice(self, values: Sequence[Any]) -> Choice:
        scores = scores_of(values)
        if len(scores) == 2:
            # A binary classifier compares 1 - p with p. Its sum says the same, and more sharply in integers.
            activation, total = self._neurons.get(_number((scores[1] + -scores[0] + 1) / 2), (None, None))
            if activation == "sigmoid" and total:
                return Choice((total * 0, total))
        return Choice(tuple(scores))

    def is_whole(self, value: Any) -> bool:
        return not isinstance(value, Sum) or self._neurons.get(_number(value), ("",))[0] == "step"

    def network(self, results: Sequence[Any]) -> Network:
        read = [self._read(result) for result in results]
        names = [
            "",
            *(port.name for port in self._inputs),
            *(f"n{index}" for index in range(len(self._neurons))),
        ]
        neurons: list[Neuron] = []
        synapses: list[Synapse] = []
        for number, (activation, total) in self._neurons.items():
            bias, *weights = total.weights.tolist()
            neurons.append(Neuron(names[number], activation, bias))
            synapses += (Synapse(names[row], names[number], w) for row, w in enumerate(weights, 1) if w)
        outputs = [
            open_output(index, names[numbers[0]], value)
            if value
            else Output(f"out{index}", argmax=tuple(names[number] for number in numbers))
            for index, (numbers, value) in enumerate(read)
        ]
        return Network(self._inputs, tuple(neurons), tuple(synapses), tuple(outputs)).pruned()

    def _read(self, result: Any) -> tuple[list[int], tuple[float, float] | None]:
        """The neurons that an output reads, and its range unless it is a choice."""
        if isinstance(result, Choice):
            return [self._held(score) for score in result.scores], None
        total, low, high = getattr(result, "clip_of", None) or (as_sum(result), -OPEN, OPEN)
        return [self._held(total)], (low, high)

    def _held(self, total: Sum) -> int:
        return (
            number if (number := _number(total)) in self._neurons else _number(self.neuron("identity", total))
        )


def _signal(number: int) -> Sum:
    return Sum(np.eye(1, number + 1, number)[0])


def _number(total: Sum) -> int:
    """Of the signal that a sum merely repeats, or else 0."""
    places = np.flatnonzero(total.weights)
    return int(places[0]) if len(places) == 1 and total.weights[places[0]] == 1 else 0
