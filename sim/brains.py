"""Runs a population's networks in float32, at a cost in proportion to what reaches an output."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from enmhw import kernels
from enmhw.network import ACTIVATIONS
from enmhw.sim.lane_math import clip, sigmoid, tanh
from enmhw.sim.lanes import LANES, Lanes, Rows, floats, inline, kernel, rows_of
from enmhw.sim.policy import Binding
from enmhw.sim.population import BIAS, Population
from enmhw.sim.task import Signals, Task
from enmhw.sim.tiles import Tiles, from_tiles, new_tiles, to_tiles

STEP, SIGMOID, TANH, RELU, IDENTITY, CLAMPED = (
    ACTIVATIONS.index(name) for name in ("step", "sigmoid", "tanh", "relu", "identity", "clamped")
)
_DEAD_ZONE = 1e-6  # a step neuron's, widened to cover float32's rounding

_NEURON = np.dtype([("row", "u4"), ("end", "u4"), ("activation", "u4"), ("bias", "f4"), ("limit", "f4")])
_SYNAPSE = np.dtype([("row", "u4"), ("weight", "f4")])
_PORT = np.dtype([("start", "u4"), ("end", "u4"), ("low", "f4"), ("high", "f4")])
_SIZES = np.dtype([("inputs", "u4"), ("delayed", "u4"), ("neurons", "u4")])


class Brains(NamedTuple):
    """Each member's live parts, packed in the order of use. `sizes` says how many there are."""

    sizes: NDArray[np.void]
    read: NDArray[np.uint32]  # inputs that it reads
    delayed: NDArray[np.uint32]  # rows that it remembers
    neurons: NDArray[np.void]  # a neuron's synapses run from the previous one's `end` to its own
    synapses: NDArray[np.void]
    readout: NDArray[np.uint32]
    inputs: NDArray[np.void]  # `start` is a row of the task's observations
    outputs: NDArray[np.void]  # in the task's order; `start` and `end` are a slice of `readout`
    rows: int  # of this step's values

    def of(self, members: slice) -> "Brains":
        own = ("sizes", "read", "delayed", "neurons", "synapses", "readout")
        return self._replace(**{name: getattr(self, name)[members] for name in own})


class Packer:
    """Packs populations that share their inputs and outputs."""

    def __init__(self, task: Task, population: Population) -> None:
        binding = Binding(task, population.inputs, [output.port for output in population.outputs])
        pairs = zip(binding.observations, population.inputs, strict=True)
        self._inputs = np.array([(row, row + 1, *port.value) for row, port in pairs], _PORT)
        ends = np.cumsum([len(output.sources) for output in population.outputs])
        outputs = [
            (end - len(output.sources), end, *((0, 0) if output.argmax else output.port.value))
            for end, output in zip(ends, population.outputs, strict=True)
        ]
        self._outputs = np.array(outputs, _PORT)[binding.actions]

    def pack(self, population: Population) -> tuple[Brains, NDArray[np.bool_]]:
        """Also returns which genes can change an output, as [member, gene]."""
        (members, genes), neurons = population.weight.shape, population.activation.shape[1]
        rows = len(self._inputs) + neurons
        brains = Brains(
            np.zeros(members, _SIZES),
            np.empty((members, len(self._inputs)), np.uint32),
            np.empty((members, rows), np.uint32),
            np.empty((members, neurons), _NEURON),
            np.empty((members, genes), _SYNAPSE),
            np.empty((members, population.readout.shape[1]), np.uint32),
            self._inputs,
            self._outputs,
            rows,
        )
        live = np.zeros((members, genes), bool)
        p = population
        wiring = (np.ascontiguousarray(a, np.int32) for a in (p.source, p.target, p.activation, p.readout))
        _pack(
            brains, live, np.ascontiguousarray(p.weight, np.float64), np.ascontiguousarray(p.limit), *wiring
        )
        return brains, live


@partial(kernels.njit, nogil=True)
def _pack(
    brains: Brains,
    live: Any,
    weights: Any,
    limits: Any,
    sources: Any,
    targets: Any,
    activations: Any,
    readouts: Any,
) -> None:
    rows, inputs = brains.rows, len(brains.inputs)
    present = np.empty(weights.shape[1], np.int32)
    active, needed = np.empty(2 * rows + 1, np.bool_), np.empty(2 * rows + 1, np.bool_)  # the last is BIAS
    cursor, bias = np.empty(rows, np.int32), np.empty(rows, np.float32)
    for member in range(len(weights)):
        weight, source, target = (
            weights[member],
            sources[member % len(sources)],
            targets[member % len(targets)],
        )
        activation, limit = activations[member % len(activations)], limits[member % len(limits)]
        count = 0
        for gene in range(len(weight)):
            present[count] = gene
            count += weight[gene] != 0
        for row in range(rows):
            active[row] = active[row + rows] = row < inputs or activation[row - inputs] == SIGMOID
            needed[row] = needed[row + rows] = False
            cursor[row] = bias[row] = 0
        active[BIAS] = True
        for index, row in enumerate(readouts[member % len(readouts)]):
            brains.readout[member, index] = row
            needed[row] = True

        # Activity spreads on from the inputs, and need back from the outputs. A live gene has both.
        spreading = True
        while spreading:
            spreading = False
            for gene in present[:count]:
                to = inputs + target[gene]
                if not active[to] and active[source[gene]]:
                    active[to] = active[to + rows] = spreading = True
                if not live[member, gene] and active[source[gene]] and (needed[to] or needed[to + rows]):
                    spreading |= not needed[source[gene]]
                    live[member, gene] = needed[source[gene]] = True
                    cursor[to] += source[gene] != BIAS
                    bias[to] += weight[gene] if source[gene] == BIAS else 0

        size, end = brains.sizes[member], 0
        for row in range(rows):
            if needed[row + rows]:
                brains.delayed[member, size.delayed] = row
                size.delayed += 1
            elif not needed[row]:
                continue
            if row < inputs:
                brains.read[member, size.inputs] = row
                size.inputs += 1
                continue
            cursor[row], end = end, end + cursor[row]
            neuron = brains.neurons[member, size.neurons]
            neuron.row, neuron.end, neuron.bias = row, end, bias[row]
            neuron.activation, neuron.limit = activation[row - inputs], limit[row - inputs]
            size.neurons += 1
        for gene in present[:count]:
            if live[member, gene] and source[gene] != BIAS:
                synapse = brains.synapses[member, cursor[inputs + target[gene]]]
                synapse.row, synapse.weight = source[gene], weight[gene]
                cursor[inputs + target[gene]] += 1


class Mind(NamedTuple):
    """One member at work on one tile."""

    brains: Brains
    member: int
    values: Rows
    actions: Rows


@inline
def _activate(activation: int, total: Lanes) -> Lanes:
    if activation == STEP:
        return floats(total > _DEAD_ZONE)
    if activation == SIGMOID:
        return sigmoid(total)
    if activation == TANH:
        return tanh(total)
    if activation == RELU:
        return np.maximum(total, 0.0)
    return clip(total, -1.0, 1.0) if activation == CLAMPED else total


@inline
def think(mind: Mind, observations: Rows) -> Rows:
    brains, member, values, actions = mind
    size, synapses = brains.sizes[member], brains.synapses[member]
    for index in range(size.delayed):
        row = brains.delayed[member, index]
        values[row + brains.rows] = values[row]
    for index in range(size.inputs):
        row = brains.read[member, index]
        port = brains.inputs[row]
        values[row] = clip(observations[port.start], port.low, port.high)

    start = np.uint32(0)
    for index in range(size.neurons):
        neuron = brains.neurons[member, index]
        total = floats(neuron.bias)
        for place in range(start, neuron.end):
            total += synapses[place].weight * values[synapses[place].row]
        values[neuron.row] = clip(_activate(neuron.activation, total), -neuron.limit, neuron.limit)
        start = neuron.end

    for index in range(len(brains.outputs)):
        port = brains.outputs[index]
        best, winner = values[brains.readout[member, port.start]], floats(0)
        for place in range(port.start + 1, port.end):
            rival = values[brains.readout[member, place]]
            best, winner = np.maximum(best, rival), np.where(rival > best, floats(place - port.start), winner)
        is_argmax = port.low == port.high
        actions[index] = winner if is_argmax else clip(best, port.low, port.high)
    return actions


class PopulationPolicy:
    """For tasks that are not kernels. Each member takes an equal run of the episodes."""

    def __init__(self, task: Task, brains: Brains) -> None:
        self.brains, self._task = brains, task

    def reset(self, count: int) -> None:
        members = len(self.brains.sizes)
        self._each = count // members
        tiles = members * -(-self._each // LANES)
        self._observations, self._values, self._actions = (
            new_tiles(tiles, rows)
            for rows in (len(self._task.inputs), 2 * self.brains.rows, len(self._task.outputs))
        )

    def act(self, observations: Signals) -> Signals:
        members = len(self.brains.sizes)
        to_tiles(observations, self._observations, members)
        _think_tiles(self.brains, self._observations, self._values, self._actions)
        return from_tiles(self._actions, self._each, members)


@kernel
def _think_tiles(brains: Brains, observations: Tiles, values: Tiles, actions: Tiles) -> None:
    for tile in range(len(values)):
        member = tile * len(brains.sizes) // len(values)
        think(
            Mind(brains, member, rows_of(values[tile]), rows_of(actions[tile])), rows_of(observations[tile])
        )


@kernel
def respond(brains: Brains, shown: Tiles, last: Tiles, values: Tiles, answers: Tiles) -> None:
    """Show each member fixed sequences, as [tile, step, input, lane], and keep its actions at step `last`."""
    memory, actions = rows_of(values), rows_of(values[2 * brains.rows :])
    for member in range(len(brains.sizes)):
        for tile in range(len(shown)):
            kept = rows_of(answers[member, tile])
            for row in range(2 * brains.rows):
                memory[row] = 0.0
            for step in range(shown.shape[1]):
                think(Mind(brains, member, memory, actions), rows_of(shown[tile, step]))
                for row in range(len(brains.outputs)):
                    kept[row] = np.where(rows_of(last)[tile] == floats(step), actions[row], kept[row])
