"""Shares the open loop's steps among the kinds of sequence. No device is involved yet."""

import numpy as np

from enmhw.codegen import Interpreter, Program
from enmhw.progress import status
from enmhw.sim.episodes import Episodes, Use
from enmhw.sim.policy import RawPolicy
from enmhw.sim.rollout import rollout
from enmhw.sim.task import Task
from enmhw.targets import vectors
from enmhw.targets.coverage import Goals
from enmhw.targets.layout import Integers
from enmhw.targets.vectors import Vector
from enmhw.targets.witnesses import witnesses

_RECORDED_EPISODES = 4


def plan_vectors(program: Program, task: Task | None, seed: int, steps: int) -> tuple[list[Vector], Goals]:
    """The open loop's sequences, and what they reach."""
    status("planning vectors")
    rng, goals = np.random.default_rng(seed), Goals(program)
    plan: list[Vector] = []

    def add(more: list[Vector]) -> int:
        plan.extend(more)
        goals.count([vector.inputs for vector in more])
        return steps - sum(len(vector.inputs) for vector in plan)

    recorded = _recorded(program, task, seed, steps // 10) if task else []
    left = add(vectors.spread(program, steps * 4 // 10, rng) + recorded + witnesses(program, steps, rng))
    left = add(vectors.steer(program, goals, left, rng))
    if left > 0:
        add(vectors.filler(program, left, rng))
    return plan, goals


class _Recorder(Interpreter):
    def reset(self, count: int) -> None:
        super().reset(count)
        self.seen: list[Integers] = []

    def step(self, inputs: Integers) -> Integers:
        self.seen.append(inputs)
        return super().step(inputs)


def _recorded(program: Program, task: Task, seed: int, steps: int) -> list[Vector]:
    """What the controller senses when the interpreter plays the task."""
    recorder = _Recorder(program)
    policy = RawPolicy(task, program.inputs, program.outputs, recorder)
    lengths = rollout(task, policy, Episodes(_RECORDED_EPISODES, Use.VERIFY, seed)).lengths
    seen = np.array(recorder.seen[: 1 + steps // _RECORDED_EPISODES])
    return [Vector("recorded", seen[:length, :, episode]) for episode, length in enumerate(lengths)]
