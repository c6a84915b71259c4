"""Intervals that a float network's values can never leave, whatever the inputs and however long it runs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from enmhw.errors import InputError, quoted
from enmhw.network import Network, Neuron
from enmhw.reference import FUNCTIONS, Floats

_ROUNDS = 200
_LARGEST = 1e100  # squares of such values still fit a float


class Interval(NamedTuple):
    low: float
    high: float

    @property
    def span(self) -> float:
        return self.high - self.low

    def clipped(self, low: float, high: float) -> "Interval":
        return Interval(*(min(max(end, low), high) for end in self))


class Bounds:
    """`values` for every input and neuron, and `sums` for every neuron before its activation."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.values = {port.name: Interval(*port.value) for port in network.inputs}
        self.values |= {n.name: activated(n, Interval(-np.inf, np.inf)) for n in network.neurons}
        self.sums: dict[str, Interval] = {}
        recalled = {synapse.source for synapse in network.synapses if synapse.delay}
        if any(np.isinf(self.values[name].span) for name in recalled):
            self._solve_open_neurons()
        # Each round only narrows intervals that already hold, so it is safe to stop at any one.
        for _ in range(_ROUNDS if recalled else 1):
            if not self._narrow():
                break
        for name, interval in (*self.values.items(), *self.sums.items()):
            if not max(-interval.low, interval.high) < _LARGEST:
                raise InputError(f"{quoted(name)} can go beyond ±{_LARGEST:g}, which is too large to compile")

    def _narrow(self) -> bool:
        changed = False
        for neuron in self.network.order:
            low = high = neuron.bias
            for synapse in self.network.incoming[neuron.name]:
                ends = [synapse.weight * end for end in self.values[synapse.source]]
                ends += [0.0] * synapse.delay  # the first step reads 0
                low, high = low + min(ends), high + max(ends)
            self.sums[neuron.name] = Interval(low, high)
            narrower = activated(neuron, Interval(low, high))
            changed |= narrower.span < 0.999 * self.values[neuron.name].span
            self.values[neuron.name] = narrower
        return changed

    def _solve_open_neurons(self) -> None:
        """Bound the uncapped neurons by the least reach with `reach = max(0, gains @ reach + drive)`."""
        neurons = [n for n in self.network.neurons if np.isinf(self.values[n.name].span)]
        gains, drive = self._linear_system(neurons)
        reach, active = np.zeros(len(drive)), np.zeros(len(drive), bool)
        while (grown := active | (gains @ reach + drive > 0)).sum() > active.sum():
            active = grown
            loop = gains[np.ix_(active, active)]
            if not _decays(loop):
                culprit = neurons[np.flatnonzero(active)[_most_amplified(loop)] // 2]
                raise InputError(
                    f"neuron {quoted(culprit.name)} is in a loop that could grow without bound: "
                    'give it a "limit"'
                )
            reach[active] = np.linalg.solve(np.eye(len(loop)) - loop, drive[active])
        for neuron, (down, up) in zip(neurons, reach.reshape(-1, 2).tolist(), strict=True):
            self.values[neuron.name] = Interval(-down, up)

    def _linear_system(self, neurons: list[Neuron]) -> tuple[Floats, Floats]:
        """Two rows for each neuron: how far it reaches below 0, then above."""
        rows = {neuron.name: 2 * index for index, neuron in enumerate(neurons)}
        gains, drive = np.zeros((2 * len(rows), 2 * len(rows))), np.zeros(2 * len(rows))
        for neuron in neurons:
            for side, sign in ((1, 1),) if neuron.activation == "relu" else ((0, -1), (1, 1)):
                row = rows[neuron.name] + side
                drive[row] = sign * neuron.bias
                for synapse in self.network.incoming[neuron.name]:
                    weight = sign * synapse.weight
                    if synapse.source in rows:
                        gains[row, rows[synapse.source] + (weight > 0)] += abs(weight)
                    else:
                        drive[row] += max(0, *(weight * end for end in self.values[synapse.source]))
        return gains, drive


def activated(neuron: Neuron, sums: Interval) -> Interval:
    """Every activation rises, so the ends map to the ends."""
    values = Interval(*FUNCTIONS[neuron.activation](np.array(sums)).tolist())
    return values if neuron.limit is None else values.clipped(-neuron.limit, neuron.limit)


def _radius(gains: NDArray[np.float64]) -> float:
    return float(np.abs(np.linalg.eigvals(gains)).max())


def _decays(gains: NDArray[np.float64]) -> bool:
    return _radius(gains) < 1 - 1e-9


def _most_amplified(gains: NDArray[np.float64]) -> int:
    """The row to which most of a pulse returns: it lies on the strongest loop."""
    returns = np.linalg.inv(1.001 * _radius(gains) * np.eye(len(gains)) - gains)
    return int(returns.diagonal().argmax())
