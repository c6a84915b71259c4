"""Explains a controller: what each part contributes, and what happens without it."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from enmhw.analysis import importance, lesions
from enmhw.analysis.importance import ranks
from enmhw.analysis.lesions import Clamp, Replacement, Sensor
from enmhw.analysis.similarity import Similarity, compare
from enmhw.analysis.subject import Subject
from enmhw.errors import InputError
from enmhw.executors import spread
from enmhw.minimization import minimize
from enmhw.network import Network, Synapse
from enmhw.progress import log, status
from enmhw.sim.estimate import Estimate
from enmhw.sim.task import Task
from enmhw.sim.tasks import resolve

#: Studying a part takes time in proportion to the network's size. Of more, a tenth as many are studied.
MAX_PARAMETERS, MAX_NEURONS = 1000, 200
ROUNDS = 100


@dataclass(frozen=True)
class Parameter:
    source: str | None  # None for a bias
    target: str
    delay: int
    weight: float
    shapley: Estimate
    shapley_rank: int
    magnitude_rank: int
    survival: float | None  # the share of minimizations that kept it
    replacement: Replacement | None  # by a bias

    @property
    def name(self) -> str:
        if self.source is None:
            return f"bias of {self.target}"
        return str(Synapse(self.source, self.target, self.weight, self.delay))


@dataclass(frozen=True)
class Role:
    name: str  # of the neuron
    shapley: Estimate
    clamp: Clamp


@dataclass(frozen=True)
class Analysis:
    task: str
    fitness: Estimate
    parameters: tuple[Parameter, ...]  # the most important first
    neurons: tuple[Role, ...]
    sensors: tuple[Sensor, ...]
    similarity: Similarity | None


def analyze(
    network: Network,
    task: Task | str | None = None,
    *,
    ancestor: Network | None = None,
    survival_runs: int = 0,
    rounds: int = ROUNDS,
    seed: int = 0,
) -> Analysis:
    """Measure what each parameter, neuron and sensor contributes to fitness.

    Shapley values average `rounds` samples. `survival_runs` repeats the paper's minimization.
    """
    if not (2 <= rounds <= 100_000 and 0 <= survival_runs <= 1000):
        raise InputError("--rounds runs from 2 to 100,000, and --survival from 0 to 1,000")
    if survival_runs and network.parameters > MAX_PARAMETERS:
        raise InputError(f"--survival takes up to {MAX_PARAMETERS:,} parameters, not {network.parameters:,}")
    task = resolve(task, network)
    status("recording the intact controller")
    subject = Subject(network, task, seed)
    similarity = None if ancestor is None else compare(subject, Subject(ancestor, task, seed))
    parameters, roles = _parameters(subject, rounds, survival_runs), _roles(subject, rounds)
    sensors = tuple(lesions.hold_sensors(subject))
    return Analysis(task.name, subject.fitness, parameters, roles, sensors, similarity)


def _studied(kind: str, strengths: NDArray[np.float64], limit: int) -> list[int]:
    """The indices of all parts, or of the strongest if there are more than `limit`."""
    if len(strengths) <= limit:
        return list(range(len(strengths)))
    log.info(f"of {len(strengths):,} {kind}, the strongest {limit // 10} are studied; the rest stay intact")
    return [int(index) for index in np.flatnonzero(ranks(strengths) <= limit // 10)]


def _roles(subject: Subject, rounds: int) -> tuple[Role, ...]:
    network, strengths = subject.network, defaultdict[str, float](float)
    for synapse in network.synapses:
        strengths[synapse.source] += abs(synapse.weight)
        strengths[synapse.target] += abs(synapse.weight)
    indices = _studied("neurons", np.array([strengths[n.name] for n in network.neurons]), MAX_NEURONS)
    neurons = [network.neurons[index] for index in indices]
    pairs = zip(neurons, importance.of_neurons(subject, neurons, rounds).estimates(), strict=True)
    return tuple(Role(neuron.name, value, lesions.clamp(subject, neuron)) for neuron, value in pairs)


def _parameters(subject: Subject, rounds: int, survival_runs: int) -> tuple[Parameter, ...]:
    genome = subject.genome
    genes, by_size = _studied("parameters", abs(genome.genes), MAX_PARAMETERS), ranks(abs(genome.genes))
    contributions = importance.of_parameters(subject, genes, rounds)
    synapses = [gene for gene in genes if isinstance(genome.parts[gene], Synapse)]
    replacements = dict(zip(synapses, lesions.replace_synapses(subject, synapses), strict=True))
    survival = _survival(subject, survival_runs) if survival_runs else None
    parameters = (
        Parameter(
            *importance.identity(genome.parts[gene]),
            weight=float(genome.genes[gene]),
            shapley=value,
            shapley_rank=int(rank),
            magnitude_rank=int(by_size[gene]),
            survival=None if survival is None else float(survival[gene]),
            replacement=replacements.get(gene),
        )
        for gene, value, rank in zip(
            genes, contributions.estimates(), ranks(contributions.values), strict=True
        )
    )
    return tuple(sorted(parameters, key=lambda parameter: parameter.shapley_rank))


def _survival(subject: Subject, runs: int) -> NDArray[np.float64]:
    descendants: list[Network] = []
    status(f"minimizing {runs} times")
    seeds = range(subject.seed, subject.seed + runs)
    for descendant in spread(partial(_descendant, subject.network, subject.task), seeds):
        descendants.append(descendant)
        status(f"minimized {len(descendants)} of {runs} times")
    return importance.survival(subject.genome, descendants)


def _descendant(network: Network, task: Task, seed: int) -> Network:
    """By the paper's method, since that keeps to the ancestor's wiring."""
    return minimize(network, task, method="paper", seed=seed).best
