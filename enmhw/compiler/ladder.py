"""Precisions from the cheapest to the finest, ordered so that each rung buys the most accuracy for its cost.

The order rests on a linear model of how rounding noise travels. The model only proposes: rungs are measured.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from enmhw.codegen.bounds import Bounds
from enmhw.codegen.lowering import Lowering, Noise
from enmhw.codegen.program import Goal
from enmhw.compiler.trial import Trial
from enmhw.network import Network
from enmhw.precision import WIDTHS, Precision
from enmhw.reference import FUNCTIONS

# A higher gain rounds less, but lengthens the table and splits more sums. These bound the first rungs.
_GAINS = (12, 18, 27, 40, 56)
# The levels of one signal are 8 bits, 8 bits with refined weights, and then each greater width.
_LEVELS = (8, *WIDTHS)
# Products widen twice: where values leave a byte, and where totals leave three.
_DEAR = {10: 4, 14: 16}
# A sum that varies less than this is a constant, give or take the rounding of floats.
_LEAST_SPREAD = 1e-12


def finest(network: Network, tolerance: float) -> Precision:
    """Values and weights share the 30 bits of a sum, so a long sum is finest with narrower values."""
    bits = dict.fromkeys(network.names, WIDTHS[-1])
    for synapses in network.incoming.values():
        fitting = max(width for width in WIDTHS if width <= 12 or len(synapses) << width <= 2**22)
        for synapse in synapses:
            bits[synapse.source] = min(bits[synapse.source], fitting)
    return Precision(tolerance, bits=bits)


class Ladder:
    def __init__(self, network: Network, bounds: Bounds, optimize: Goal, trial: Trial) -> None:
        self._network, self._bounds, self._optimize = network, bounds, optimize
        self._of_value, self._of_sum = _sensitivities(network, trial)
        self._finest = finest(network, trial.tolerance)
        self._plain = self._lowered(Precision())
        gains = [self._luckiest_gain(*band) for band in pairwise(_GAINS)] if self._plain.curves else [32.0]
        #: The rungs on which every value has 8 bits.
        self.cheap = [Precision(trial.tolerance, gain) for gain in gains]

    def rest(self) -> Iterator[Precision]:
        """The rungs above the cheap ones. Each makes about a quarter more upgrades than the last."""
        levels, due = dict[str, int](), 1.0
        for count, (name, level) in enumerate(self._upgrades(), 1):
            levels[name] = level
            if count >= due:
                due = 1.25 * count
                yield self._precision(levels)
        yield self._finest

    def cheaper(self, precision: Precision, name: str) -> Iterator[Precision]:
        """The same with one signal at each lower level, from the lowest."""
        levels = self._levels(precision)
        lower = (self._precision(levels | {name: level}) for level in range(levels[name]))
        yield from {repr(found): found for found in lower}.values()

    def refined(self, precision: Precision) -> Precision:
        """The same with finer weights in every neuron that is not wide."""
        return self._precision(dict.fromkeys(self._of_sum, 1) | self._levels(precision))

    def _levels(self, precision: Precision) -> dict[str, int]:
        widths = {name: _LEVELS.index(bits) for name, bits in precision.bits.items()}
        return dict.fromkeys(precision.refined, 1) | widths

    def _lowered(self, precision: Precision) -> Lowering:
        return Lowering(self._network, precision, self._optimize, bounds=self._bounds)

    def _precision(self, levels: dict[str, int]) -> Precision:
        names = [name for name in self._network.names if name in levels]
        bits = {n: min(_LEVELS[levels[n]], self._finest.bits[n]) for n in names if levels[n] > 1}
        refined = tuple(name for name in names if levels[name] and name in self._of_sum and name not in bits)
        return replace(self.cheap[-1], bits=bits, refined=refined)

    def _luckiest_gain(self, low: float, high: float) -> float:
        """The gain at which the weights that matter lie nearest to integers."""
        gains = np.geomspace(low, high, 400).round(3)
        noise = np.zeros(len(gains))
        for name, curve in self._plain.curves.items():
            terms = self._plain.forms[name].terms if name in self._plain.forms else ()
            units = curve.unit * self._plain.precision.gain / gains
            exact = np.outer(256 / units, [weight * signal.grid.scale for weight, signal in terms])
            drifts = (exact - np.rint(exact)) * [signal.grid.span / 512 for _, signal in terms]
            noise += self._of_sum[name] * units**2 * ((drifts**2).sum(axis=1) / 2 + 1 / 12)
        return float(gains[noise.argmin()])

    def _upgrades(self) -> list[tuple[str, int]]:
        """Every step up of every signal, those first that remove the most output noise for their cost."""
        noises = [
            self._lowered(self._precision(dict.fromkeys(self._network.names, level))).noise
            for level in range(len(_LEVELS))
        ]
        synapses = Counter(end for s in self._network.synapses for end in (s.source, s.target))
        upgrades = []
        for name in self._network.names:
            found = [noise.get(name, Noise(0, 0)) for noise in noises]
            harm = [self._of_sum.get(name, 0) * n.sum + self._of_value[name] * n.value for n in found]
            worth = np.inf
            for level in range(1, len(_LEVELS)):
                if harm[level - 1] > harm[-1]:
                    cost = (2 + synapses[name]) * _DEAR.get(_LEVELS[level], 1)
                    gained = harm[level - 1] - harm[level]
                    if level > 1 or gained > 0:
                        worth = min(worth, max(gained, harm[level - 1] / 2 * (level > 1)) / cost)
                        upgrades.append((worth, name, level))
        return [(name, level) for _, name, level in sorted(upgrades, key=lambda upgrade: -upgrade[0])]


def _sensitivities(network: Network, trial: Trial) -> tuple[dict[str, float], dict[str, float]]:
    """How much output variance comes of a unit of variance in each value, and in each neuron's sum."""
    direct, ranked = dict.fromkeys(network.names, 0.0), dict.fromkeys(network.names, 0.0)
    slopes, spreads = {}, {}
    for neuron in network.neurons:
        sums = np.full(len(trial.values[neuron.name]), float(neuron.bias))
        for synapse in network.incoming[neuron.name]:
            sums += synapse.weight * (trial.previous if synapse.delay else trial.values)[synapse.source]
        spreads[neuron.name] = spread if (spread := float(sums.std())) > _LEAST_SPREAD else 1.0
        nudge, function = spreads[neuron.name] / 100, FUNCTIONS[neuron.activation]
        # The fourth power leans towards the steep steps, where the worst hundredth of the errors arises.
        slopes[neuron.name] = float(np.mean(((function(sums + nudge) - function(sums)) / nudge) ** 4)) ** 0.5
    for output in network.outputs:
        for source in output.sources:
            if output.argmax:
                (ranked if source in spreads else direct)[source] += spreads.get(source, 1) ** -2
            else:
                direct[source] += (output.port.value[1] - output.port.value[0]) ** -2

    of_value, of_sum, late = direct, {}, dict.fromkeys(network.names, 0.0)
    for _ in range(6):  # steps back in time
        of_value = {name: direct[name] + late[name] for name in network.names}
        late = dict.fromkeys(network.names, 0.0)
        for neuron in reversed(network.order):
            found = of_value[neuron.name] * (slopes[neuron.name] + 1e-6) + ranked[neuron.name]
            of_sum[neuron.name] = min(found, 1e30)
            for synapse in network.incoming[neuron.name]:
                share = of_sum[neuron.name] * min(abs(synapse.weight), 1e30) ** 2
                (late if synapse.delay else of_value)[synapse.source] += share
    return of_value, of_sum
