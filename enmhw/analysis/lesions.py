"""Single changes to a controller: a bias for a synapse, a constant for a sensor, a clamp on a neuron."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from enmhw.analysis.subject import Subject
from enmhw.network import Neuron
from enmhw.progress import status
from enmhw.sim.episodes import Episodes, Use
from enmhw.sim.estimate import Estimate
from enmhw.sim.policy import FloatPolicy
from enmhw.sim.rollout import recording, rollout
from enmhw.sim.task import Signals

# A command neuron stays on or off for several steps, is often in either state, and clamping it changes
# the mean of an output by a good share of its range, the way that its own switching does.
DWELL, OFTEN, SHIFT = 5, 0.1, 0.1

_SATURATING = 40.0  # as a bias, it drives any bounded activation to its end


@dataclass(frozen=True)
class Replacement:
    bias: float  # what the target gains in place of the synapse
    loss: Estimate
    possible: bool


@dataclass(frozen=True)
class Sensor:
    name: str
    wired: bool  # a path leads from it to an output
    loss: Estimate  # when it is held at its mean
    used: bool


@dataclass(frozen=True)
class Clamp:
    fitness_off: Estimate
    fitness_on: Estimate
    outputs_off: dict[str, float]  # the mean of each
    outputs_on: dict[str, float]
    dwell: float  # mean steps between its switches, in the intact controller
    command: bool


def replace_synapses(subject: Subject, indices: Sequence[int]) -> list[Replacement]:
    """Try some constants for the source of each of these synapses, and judge the best on other episodes."""
    synapses = subject.network.synapses
    genome, genes = subject.with_every_bias()
    bias_of = {neuron.name: len(synapses) + index for index, neuron in enumerate(subject.network.neurons)}
    tryout = Episodes(4 * subject.task.sample, Use.SEARCH, subject.seed)
    replacements = []
    for done, gene in enumerate(indices):
        status(f"trying a bias for synapse {done + 1} of {len(indices)}")
        synapse = synapses[gene]
        values = subject.values(synapse.source)
        tried = synapse.weight * np.array([values.mean(), *np.linspace(values.min(), values.max(), 5)])
        variants = np.tile(genes, (len(tried), 1))
        variants[:, gene] = 0
        variants[:, bias_of[synapse.target]] += tried
        winner = subject.scorer(genome.population(variants), tryout).mean(axis=1).argmax()
        loss = subject.loss(genome.population(variants[winner]))
        replacements.append(Replacement(float(tried[winner]), loss, not subject.matters(loss)))
    return replacements


def hold_sensors(subject: Subject) -> list[Sensor]:
    task, live = subject.task, subject.network.live()

    def scores(held: str | None) -> Signals:
        status(f"holding the sensor {held} still" if held else "playing with every sensor")
        return rollout(task, _Holding(subject, held), subject.unseen).fitness

    intact, sensors = scores(None), []
    for port in subject.network.inputs:
        loss = Estimate.of(intact - (scores(port.name) if port.name in live else intact))
        sensors.append(Sensor(port.name, port.name in live, loss, subject.matters(loss)))
    return sensors


class _Holding(FloatPolicy):
    def __init__(self, subject: Subject, held: str | None) -> None:
        super().__init__(subject.task, subject.network)
        self.held = np.array([[port.name == held] for port in subject.task.inputs], bool)
        self.level = 0.0 if held is None else subject.values(held).mean()

    def act(self, observations: Signals) -> Signals:
        return super().act(np.where(self.held, self.level, observations))


def clamp(subject: Subject, neuron: Neuron) -> Clamp:
    """Fix a neuron at either end of its range; an unbounded one, at the ends that it reaches."""
    status(f"clamping {neuron.name}")
    network, task, values = subject.network, subject.task, subject.values(neuron.name)
    bounded = neuron.activation not in ("relu", "identity")
    lives = []
    for bias in (-_SATURATING, _SATURATING) if bounded else (values.min(), values.max()):
        clamped = replace(
            network,
            neurons=tuple(replace(n, bias=float(bias)) if n is neuron else n for n in network.neurons),
            synapses=tuple(s for s in network.synapses if s.target != neuron.name),
        )
        lives.append(recording(clamped, task, subject.seed))
    off, on = (life.lived(life.actions).mean(axis=1) for life in lives)

    middle, lived = (values.min() + values.max()) / 2, subject.life.running
    trace, is_on = subject.traces[neuron.name] > middle, values > middle
    dwell = lived.sum() / (lived.shape[1] + np.sum((trace[1:] != trace[:-1]) & lived[1:]))
    command = False
    if dwell >= DWELL and OFTEN <= is_on.mean() <= 1 - OFTEN:
        actions = subject.life.lived(subject.life.actions)
        natural = actions[:, is_on].mean(axis=1) - actions[:, ~is_on].mean(axis=1)
        own = {output.name for output in network.outputs if neuron.name in output.sources}
        command = any(
            port.name not in own and min(forced * np.sign(usual), abs(usual)) >= SHIFT * np.ptp(port.value)
            for port, forced, usual in zip(task.outputs, on - off, natural, strict=True)
        )
    outputs_off, outputs_on = (
        {port.name: float(mean) for port, mean in zip(task.outputs, means, strict=True)}
        for means in (off, on)
    )
    fitness_off, fitness_on = (Estimate.of(life.fitness) for life in lives)
    return Clamp(fitness_off, fitness_on, outputs_off, outputs_on, float(dwell), command)
