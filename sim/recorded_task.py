"""Recorded inputs with the outputs that they should give. Each use of episodes has rows of its own."""

import hashlib

import numpy as np
from numpy.typing import NDArray

from enmhw.errors import InputError
from enmhw.files import PathLike
from enmhw.network import Network
from enmhw.reference import Floats, Reference
from enmhw.sim.episodes import Episodes, Keys, Use
from enmhw.sim.task import Signals, Task
from enmhw.tables import read_table

HELD_OUT = 0.2  # of all rows, for reports
GUARDED = 0.25  # of the others, for accepting what a search found
FEWEST_EPISODES = 10
_SEQUENCE = 200  # rows in an episode of a network with memory


class RecordedTask(Task):
    """An episode is `steps` consecutive rows, and its key is its number.

    A choice earns 1 if it is right. A number earns 1 less its error, in units of the error of always giving
    the median. So a perfect controller scores 1, and one that ignores its inputs at most 0 on numbers.
    """

    sample = 128

    def _record(self, inputs: Floats, wanted: Floats, held_out: float) -> None:
        """Arrays are [step, signal, episode]."""
        self._inputs, self._wanted = inputs, wanted
        self.data_digest = hashlib.sha256(inputs.tobytes() + wanted.tobytes()).digest()
        self.steps, _, count = inputs.shape
        error = np.abs(wanted - np.median(wanted, axis=(0, 2), keepdims=True)).mean(axis=(0, 2))
        self._unit = np.where(error > 0, error, 1)[:, np.newaxis]
        self._is_choice = np.array([[port.name in self.choices] for port in self.outputs])
        self.ceiling = 1.0
        reported = max(round(held_out * count), 1)
        guarded = reported + round(GUARDED * (count - reported))
        shuffled = np.random.default_rng(0).permutation(count).astype(np.uint32)
        self._reported, self._guarded, self._searched = np.split(shuffled, [reported, guarded])

    def keys(self, episodes: Episodes) -> Keys:
        if episodes.use == Use.REPORT:
            pool = self._reported
        elif episodes.use in (Use.PRECISION, Use.VERIFY):
            pool = np.hstack([self._guarded, self._searched]) if len(self._guarded) else self._reported
        else:
            pool = self._guarded if episodes.use == Use.GUARD else self._searched
        if not len(pool):
            raise InputError(f"{self.name}: held_out leaves no rows to search on")
        if episodes.count >= len(pool):
            return pool
        return np.random.default_rng(episodes.keys()[0]).choice(pool, episodes.count, replace=False)

    def reset(self, keys: Keys) -> Signals:
        self._keys, self._time = keys, 0
        return np.asarray(self._inputs[0][:, keys])

    def step(self, actions: Signals) -> tuple[Signals, Signals, NDArray[np.bool_]]:
        error = np.abs(actions - self._wanted[self._time][:, self._keys])
        marks = np.where(self._is_choice, error < 0.5, 1 - error / self._unit)
        self._time += 1
        observations = self._inputs[self._time % self.steps][:, self._keys]
        return (
            observations,
            marks.mean(axis=0) / self.steps,
            np.full(len(self._keys), self._time == self.steps),
        )


class Mimicry(RecordedTask):
    """To give what one network gives on recorded inputs. No file can name this task."""

    name = "its ancestor's outputs"

    def __init__(self, network: Network, rows: Floats) -> None:
        """`rows` are values, as [row, input], in the order of time."""
        self.inputs, self.outputs = network.inputs, tuple(output.port for output in network.outputs)
        self.choices = {output.name: len(output.argmax) for output in network.outputs if output.argmax}
        self.period = network.period
        remembers = any(synapse.delay for synapse in network.synapses)
        steps = min(max(len(rows) // FEWEST_EPISODES, 1), _SEQUENCE) if remembers else 1
        self.sample = max(self.sample // steps, 8)
        inputs = episodes_of(rows, steps, "the recorded inputs")
        reference = Reference(network)
        reference.reset(inputs.shape[2])
        self._record(inputs, reference.run(inputs), HELD_OUT)


def mimicry(network: Network, inputs: PathLike) -> Mimicry:
    """`inputs` is a table of values, with a column named after each of the network's inputs."""
    return Mimicry(network, read_table(inputs, [port.name for port in network.inputs]))


def episodes_of(rows: Floats, steps: int, origin: str) -> Floats:
    """[row, signal] as [step, signal, episode]. Rows that do not fill a last episode are left out."""
    count = len(rows) // steps
    if count < FEWEST_EPISODES:
        needed = FEWEST_EPISODES * steps
        raise InputError(f"{origin}: {len(rows)} rows are too few to hold some out. It takes {needed}.")
    return np.ascontiguousarray(rows[: count * steps].reshape(count, steps, -1).transpose(1, 2, 0))
