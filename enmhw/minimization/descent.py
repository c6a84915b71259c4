"""The default search: ENM under a falling cap on size, with rewiring, in several waves."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from enmhw.evolution.history import summary
from enmhw.evolution.operators import truncation
from enmhw.minimization.rewiring import Anatomy, mutate
from enmhw.network import Network
from enmhw.progress import status
from enmhw.sim.episodes import Episodes, Use
from enmhw.sim.policy import FloatPolicy
from enmhw.sim.population import Population
from enmhw.sim.rollout import activity, rollout
from enmhw.sim.scoring import Scorer

POPULATION = 100
SIZE_COST = 0.02  # of the ancestor's fitness, for a member at the cap: it frees room for something new

# A rung is some generations under one cap, and a wave is a run of ever lower rungs.
GENERATIONS, RUNG = 20_000, 150  # the most in all and in a rung, at an effort of 1
SECONDS = 160  # at the task's nominal speed; slower tasks get fewer generations, and shorter rungs
FALL = 0.9  # each cap is this share of the last, and at least one less
SMALL = 40  # above this size deleting is easy: the first wave hurries, and later ones halve the size

# The first wave falls all the way. Each later one takes the smallest network that loses at most one of
# these shares of fitness, lets it grow, then squeezes it.
LOSSES = (0.01, 0.05, 0.01, 0.25)
GROW, SQUEEZE = 5, 3  # parameters
PATIENCE = 12  # waves without progress

CONTEST_EVERY = 10  # generations
HEAT, FINAL = 16, 128  # samples of episodes
_SPARE_GENES = 4  # a member may exceed the cap between a mutation and the deletion that pays for it


@dataclass
class State:
    members: Population
    archive: Population  # the fittest network found of each size
    archive_fitness: NDArray[np.float32]
    cap: int
    floor: int = 1  # the last cap of this wave
    wave: int = 0
    progress_at: int = 0  # a wave
    age: int = 0  # of this rung
    generation: int = 0
    steps: int = 0
    history: list[list[float]] = field(default_factory=list)


class Descent:
    def __init__(self, ancestor: Network, scorer: Scorer, seed: int, effort: float) -> None:
        # A neuron can read this step's value of earlier neurons only, so motors go last.
        motors = {source for output in ancestor.outputs for source in output.sources}
        self.template = replace(
            ancestor, neurons=tuple(sorted(ancestor.neurons, key=lambda n: n.name in motors))
        )
        self.scorer, self.seed, task = scorer, seed, scorer.task
        affordable = SECONDS * task.throughput / (POPULATION * task.sample * task.steps)
        needed = min(max(ancestor.parameters / 100, 0.25), 1)  # a small ancestor has less far to go
        self.generations = effort * max(needed * min(affordable, GENERATIONS), 200)
        self.rung = min(RUNG * max(effort, 1) ** 0.5, self.generations / 60)
        first = Population.of([self.template])
        self.anatomy = _anatomy(self.template, first, scorer, seed)
        fitness = self._contest(first, FINAL)
        self.ancestor_fitness, self.scale = float(fitness[0]), abs(float(fitness[0]))
        self.state = State(first, first, fitness, ancestor.parameters)
        self._begin_rung(first.take([0] * POPULATION), _lowered(ancestor.parameters))

    def advance(self) -> bool:
        state = self.state
        members, rng = state.members, np.random.default_rng([self.seed, state.generation, 3])
        mutate(rng, self.anatomy, members.weight, members.source, members.target, state.cap)
        self.scorer.steps = 0
        episodes = Episodes(self.scorer.task.sample, Use.SEARCH, self.seed, state.generation)
        scores, live = self.scorer(members, episodes).mean(axis=1), self.scorer.live
        members.weight[~live] = 0
        state.history.append(summary(scores, live))
        state.generation, state.age = state.generation + 1, state.age + 1

        merit = scores - SIZE_COST * self.scale * live.sum(axis=1) / max(state.cap, 1)
        rung_over = state.age >= self.rung / (1 if state.cap <= SMALL or state.wave else 4)
        if rung_over or state.age % CONTEST_EVERY == 0:
            self._challenge(members.take(np.argsort(-merit, kind="stable")[:2]))
        state.members = members.take(truncation(merit))
        state.steps += self.scorer.steps
        return self._next_rung() if rung_over else True

    def networks(self) -> list[Network]:
        return [
            self.state.archive.network(member, self.template) for member in range(len(self.state.archive))
        ]

    def _contest(self, contenders: Population, samples: int) -> NDArray[np.float32]:
        """A slow task gets fewer episodes, as it gets fewer generations."""
        samples = min(samples, round(samples * self.generations / 4000) + 2)
        episodes = Episodes(samples * self.scorer.task.sample, Use.CONTEST, self.seed, 1)
        fitness: NDArray[np.float32] = self.scorer(contenders, episodes).mean(axis=1)
        return fitness

    def _challenge(self, contenders: Population) -> None:
        """Those that come near the archive's best of their size in a heat go on to the final."""
        state, sizes = self.state, contenders.sizes()
        status(
            f"minimizing: {min(state.generation / self.generations, 1):.0%} done, "
            f"trying {state.cap} parameters; {self._smallest_losing(LOSSES[0])} suffice"
        )
        records = np.array([self._fitness_within(size).max() for size in sizes])
        near = self._contest(contenders, HEAT) > records - 0.005 * self.scale
        if not near.any():
            return
        contenders = contenders.take(np.flatnonzero(near))
        fitness = self._contest(contenders, FINAL)
        if np.any(fitness > records[near] + 0.005 * self.scale):
            state.progress_at = state.wave
        everyone, fitness = state.archive.joined(contenders), np.append(state.archive_fitness, fitness)
        by_fitness = np.argsort(-fitness, kind="stable")
        _, first = np.unique(everyone.sizes()[by_fitness], return_index=True)
        state.archive, state.archive_fitness = everyone.take(by_fitness[first]), fitness[by_fitness[first]]

    def _fitness_within(self, size: int) -> NDArray[np.floating]:
        return np.where(self.state.archive.sizes() <= size, self.state.archive_fitness, -np.inf)

    def _smallest_losing(self, share: float) -> int:
        slack = 0 if self.scorer.task.exact else share * self.scale
        enough = self.state.archive_fitness >= self.ancestor_fitness - slack
        return int(self.state.archive.sizes()[enough].min())

    def _next_rung(self) -> bool:
        state = self.state
        if state.wave and (state.generation >= self.generations or state.wave - state.progress_at > PATIENCE):
            return False
        if state.cap > state.floor:
            self._begin_rung(state.members, _lowered(state.cap))
            return True
        size = self._smallest_losing(LOSSES[state.wave % len(LOSSES)])
        founder = state.archive.take([self._fitness_within(size).argmax()] * POPULATION)
        state.wave, state.floor = state.wave + 1, max(size - SQUEEZE, 1) if size <= SMALL else size // 2
        self._begin_rung(founder, size + GROW)
        return True

    def _begin_rung(self, members: Population, cap: int) -> None:
        width = max(cap, members.sizes().max()) + _SPARE_GENES
        self.state.members, self.state.cap, self.state.age = members.compacted(width), cap, 0


def _lowered(cap: int) -> int:
    return max(min(cap - 1, int(cap * FALL)), 0)


def _anatomy(network: Network, packed: Population, scorer: Scorer, seed: int) -> Anatomy:
    task, inputs = scorer.task, len(network.inputs)
    life = rollout(task, FloatPolicy(task, network), Episodes(task.sample, Use.SEARCH, seed), record=True)
    place = {name: index for index, name in enumerate(network.names)}
    rows = [*range(inputs), *(place[neuron.name] for neuron in network.order)]
    values = life.lived(activity(network, life.observations, task))[rows]
    # A stateless network stays so, and a new loop passes through a bounded neuron.
    remembers = any(synapse.delay for synapse in network.synapses)
    bounded = [n.limit is not None or n.activation not in ("relu", "identity") for n in network.order]
    return Anatomy(
        inputs,
        values.mean(axis=1),
        values.std(axis=1) + 0.2 * np.abs(values).mean(axis=1),
        np.array([False] * inputs + bounded) & remembers,
        packed.readout[0][packed.readout[0] >= inputs] - inputs,
        2 * np.abs(packed.weight).max(initial=1.0),
    )
