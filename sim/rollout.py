"""The one loop that joins a task and a policy."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enmhw.network import Network
from enmhw.sim.episodes import Episodes, Keys, Use
from enmhw.sim.estimate import Estimate
from enmhw.sim.policy import FloatPolicy, Policy
from enmhw.sim.task import Signals, Task


def play(task: Any, policy: Any, observations: Any, steps: int, zeros: Any) -> tuple[Any, Any]:
    """Return each episode's fitness and length.

    Python runs this on arrays, for any task and policy. Numba compiles it on lanes, for populations.
    """
    fitness, lengths, alive = zeros, zeros, zeros == 0
    for _ in range(steps):
        observations, rewards, ended = task.step(policy.act(observations))
        fitness = fitness + np.where(alive, rewards, 0.0)
        lengths = lengths + alive
        alive = alive & ~ended
        if not alive.any():
            break
    return fitness, lengths


@dataclass(frozen=True)
class Rollout:
    fitness: NDArray[np.float64]  # of each episode
    lengths: NDArray[np.int64]  # steps that each episode lasted
    observations: Signals  # [step, input, episode], if recorded
    actions: Signals  # [step, output, episode], if recorded
    poses: Signals  # [step, (x, y, heading), episode], if recorded in a task with a floor plan

    @cached_property
    def running(self) -> NDArray[np.bool_]:
        """Whether an episode had not yet ended, as [step, episode], if recorded."""
        return np.arange(len(self.actions))[:, np.newaxis] < self.lengths

    def lived(self, recorded: Signals) -> Signals:
        """[step, signal, episode] as [signal, moment], without what came after an episode's end."""
        return recorded.swapaxes(0, 1)[:, self.running]


def rollout(task: Task, policy: Policy, episodes: Episodes, *, record: bool = False) -> Rollout:
    """Play `episodes` side by side."""
    keys = task.keys(episodes)
    if record or len(keys) <= task.batch_size:
        return _side_by_side(copy.copy(task), policy, keys, record)
    batches = np.split(keys, range(task.batch_size, len(keys), task.batch_size))
    parts = [_side_by_side(copy.copy(task), policy, batch, record) for batch in batches]
    fitness, lengths = np.hstack([p.fitness for p in parts]), np.hstack([p.lengths for p in parts])
    return replace(parts[0], fitness=fitness, lengths=lengths)


def _side_by_side(task: Task, policy: Policy, keys: Keys, record: bool) -> Rollout:
    recorder = _Recorder(task, policy)
    policy.reset(len(keys))
    fitness, lengths = play(
        task, recorder if record else policy, task.reset(keys), task.steps, np.zeros(len(keys))
    )
    logs = (recorder.observations, recorder.actions, recorder.poses)
    return Rollout(fitness, lengths.astype(np.int64), *map(np.array, logs))


def fitness(network: Network, task: Task, episodes: int | None = None, seed: int = 0) -> Estimate:
    """Of the float64 network, on episodes that nothing is ever selected on."""
    return Estimate.of(rollout(task, FloatPolicy(task, network), unseen(task, episodes, seed)).fitness)


def recording(network: Network, task: Task, seed: int = 0) -> Rollout:
    """Some unseen episodes of the float64 network, step by step."""
    return rollout(task, FloatPolicy(task, network), unseen(task, 8 * task.sample, seed), record=True)


def unseen(task: Task, count: int | None = None, seed: int = 0) -> Episodes:
    """The episodes behind every reported fitness."""
    return Episodes(count or task.report_size or 128 * task.sample, Use.REPORT, seed)


def activity(network: Network, observations: Signals, task: Task) -> NDArray[np.float64]:
    """The value of each of `network.names` on recorded observations, as [step, name, episode]."""
    policy = FloatPolicy(task, network)
    policy.reset(observations.shape[2])
    values = np.empty((len(observations), *policy.reference.values.shape))
    for step, seen in enumerate(observations):
        policy.act(seen)
        values[step] = policy.reference.values
    return values


class _Recorder:
    def __init__(self, task: Task, policy: Policy) -> None:
        self.task, self.policy = task, policy
        self.observations: list[Signals] = []
        self.actions: list[Signals] = []
        self.poses: list[Signals] = []

    def act(self, observations: Signals) -> Signals:
        actions = self.policy.act(observations)
        self.observations.append(observations.copy())
        self.actions.append(actions.copy())
        if (pose := self.task.pose()) is not None:
            self.poses.append(pose)
        return actions
