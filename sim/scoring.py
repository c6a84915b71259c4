"""Scores whole populations, on all cores. Every member meets the same episodes."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numba
import numpy as np
from numba.core import types
from numba.core.types.containers import NamedTuple
from numba.extending import overload_method
from numpy.typing import NDArray

from enmhw.errors import InputError
from enmhw.sim.brains import Brains, Mind, Packer, respond, think
from enmhw.sim.duel import DuelTask, paired
from enmhw.sim.episodes import Episodes, Keys, Use
from enmhw.sim.kernel_task import KernelTask, Physics, World, call, step_world
from enmhw.sim.lane_math import RANDOM
from enmhw.sim.lanes import LANES, floats, inline, kernel, primitive, rows_of
from enmhw.sim.population import Genome, Population
from enmhw.sim.rollout import play
from enmhw.sim.stepping import Stepper
from enmhw.sim.table_task import TableTask
from enmhw.sim.task import Task
from enmhw.sim.tiles import Tiles, new_tiles, tile_keys

Fitness = NDArray[np.float32]  # [member, episode]

_TILES_AT_ONCE = 16_384  # of 100 genes, since Ctrl-C waits for a kernel to return


class Scorer:
    """Scores populations that share their inputs and outputs, and counts the control steps that it took."""

    def __init__(self, task: Task, like: Population, threads: int | None = None) -> None:
        self.task = task
        self.steps = 0
        #: Which genes of the latest population can change an output, as [member, gene].
        self.live = np.empty((0, 0), bool)
        self._packer = Packer(task, like)
        self._threads = threads  # the default waits, since this may move to a process with fewer
        self._benches: dict[int, list[Tiles]] = {}
        self._stepper = Stepper(task)
        self._referee: Scorer | None = None

    def __call__(self, population: Population, episodes: Episodes) -> Fitness:
        brains, self.live = self._packer.pack(population)
        if isinstance(self.task, TableTask):
            return self._tabulated(self.task, brains, episodes)
        keys = self.task.keys(episodes)
        if isinstance(self.task, KernelTask):
            members, genes = population.weight.shape
            chunk = max(_TILES_AT_ONCE // members // max(genes // 100, 1), 1) * LANES
            starts = range(0, len(keys), chunk)
            return np.hstack([self._compiled(brains, keys[start : start + chunk]) for start in starts])
        fitness, steps = self._stepper(brains, keys)
        self.steps += steps
        return fitness

    def against(self, population: Population, rivals: Population, episodes: Episodes) -> Fitness:
        """In a `DuelTask`, every member plays these episodes with each of `rivals` in turn."""
        assert isinstance(self.task, DuelTask)
        mine, theirs = np.divmod(np.arange(len(population) * len(rivals)), len(rivals))
        pairs = paired(population.take(mine), rivals.take(theirs))
        self._referee = self._referee or Scorer(self.task.duel(), pairs, self._threads)
        self._referee.steps = 0
        fitness = self._referee(pairs, episodes).reshape(len(population), -1)
        self.steps += self._referee.steps
        self.live = self._referee.live[:: len(rivals), : population.weight.shape[1]]
        return fitness

    def _tabulated(self, task: TableTask, brains: Brains, episodes: Episodes) -> Fitness:
        """What a table shows does not depend on actions, so it needs no rollout."""
        (shown, last), (outputs, rows), members = task.tiles, task.table.wanted.shape, len(brains.sizes)
        answers = np.zeros((members, len(shown), outputs, LANES), np.float32)
        respond(brains, shown, last, new_tiles(1, 2 * brains.rows + outputs)[0], answers)
        self.steps += members * (int(task.table.last.sum()) + rows)
        marks = task.marks(answers.swapaxes(1, 2).reshape(members, outputs, -1)[..., :rows], episodes.use)
        return marks if episodes.count >= rows else marks[:, task.keys(episodes)]

    def _compiled(self, brains: Brains, keys: Keys) -> Fitness:
        task, members, tiled = self.task, len(brains.sizes), tile_keys(keys)
        assert isinstance(task, KernelTask)
        if brains.rows not in self._benches:
            rows = 2 * (task.rows + len(task.inputs) + brains.rows) + len(task.outputs)
            threads = self._threads or numba.config.NUMBA_NUM_THREADS
            self._benches[brains.rows] = [new_tiles(1, rows)[0] for _ in range(threads)]
        results = np.empty((members, len(tiled), 2, LANES), np.float32)
        shape = (task.rows, len(task.inputs), task.steps)
        job = (task.link(), shape, brains, tiled, results, np.zeros(1, np.int64))
        mine, *others = self._benches[brains.rows][: members * len(tiled)]
        helpers = [_pool().submit(_work, bench, *job) for bench in others]
        _work(mine, *job)
        for helper in helpers:
            if not helper.cancel():  # one that has not started has nothing left to do
                helper.result()
        fitness, lengths = (results[:, :, row].reshape(members, -1)[:, : len(keys)] for row in range(2))
        if not np.isfinite(fitness).all():
            raise InputError(f"{task.name} gave a reward that is not a finite number")
        self.steps += int(lengths.sum(dtype=np.float64))
        return fitness


def fingerprint(task: Task) -> str:
    """Tells a task from an edited form of it, by how two fixed networks fare there."""
    genome = Genome(task.architecture())
    probes = genome.population(np.random.default_rng(0).normal(size=(2, len(genome))))
    first, second = (Scorer(task, probes)(probes, Episodes(task.sample, Use.SEARCH)) for _ in range(2))
    scores = first.tobytes() if np.array_equal(first, second) else b""  # a task may ignore its keys
    described = (task.name, task.settings, task.steps, task.goal, task.sample, genome.template)
    return hashlib.sha256(repr(described).encode() + scores + task.data_digest).hexdigest()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS, "enmhw")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not survive a fork

# These make `World` a task and `Mind` a policy, so that the one rollout loop compiles.
overload_method(NamedTuple, "step", inline="always")(
    lambda world, actions: lambda world, actions: step_world(world, actions)
)
overload_method(NamedTuple, "act", inline="always")(
    lambda mind, observations: lambda mind, observations: think(mind, observations)
)
_play = inline(play)


@primitive
def _take(_: Any, counter: Any) -> Any:
    """Return `counter[0]` and add 1 to it, as one step among threads."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        cell = context.make_array(counter)(context, builder, *values).data
        return builder.atomic_rmw("add", cell, context.get_constant(types.int64, 1), "monotonic")

    return types.int64(counter), emit


@kernel
def _work(
    bench: Tiles,
    physics: Physics,
    shape: tuple[int, int, int],
    brains: Brains,
    keys: Tiles,
    results: Tiles,
    next_job: NDArray[np.int64],
) -> None:
    """Play one member on one tile after another. No result depends on which thread took it."""
    state_rows, inputs, steps = shape
    world_rows, members = state_rows + inputs, len(brains.sizes)
    start, current, values = rows_of(bench), rows_of(bench[world_rows:]), rows_of(bench[2 * world_rows :])
    actions = rows_of(bench[2 * (world_rows + brains.rows) :])
    world = World(physics, current, rows_of(bench[world_rows + state_rows :]))
    prepared = -1
    while True:
        tile, member = divmod(_take(next_job), members)
        if tile >= len(keys):
            return
        if tile != prepared:
            for row in range(world_rows):
                start[row] = 0.0
            start[RANDOM] = rows_of(keys)[tile]
            call(physics.reset, physics.constants, start, actions, rows_of(bench[state_rows:]))
            prepared = tile
        for row in range(world_rows):
            current[row] = start[row]
        for row in range(brains.rows):
            values[row] = 0.0
        result = rows_of(results[member, tile])
        result[0], result[1] = _play(
            world, Mind(brains, member, values, actions), world.observations, steps, floats(0)
        )
