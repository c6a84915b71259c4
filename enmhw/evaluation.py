"""Fitness on episodes that no search, guard or choice of precision has seen."""

from dataclasses import dataclass

import numpy as np

from enmhw.codegen import Interpreter, Program
from enmhw.codegen.program import Goal
from enmhw.compiler import compile
from enmhw.compiler.for_robot import task_on
from enmhw.errors import InputError
from enmhw.network import Network
from enmhw.profile import Robot
from enmhw.progress import status
from enmhw.sim.estimate import Estimate
from enmhw.sim.policy import FloatPolicy, Policy, RawPolicy
from enmhw.sim.rollout import recording, rollout, unseen
from enmhw.sim.task import Task
from enmhw.sim.tasks import as_met, bound_to

Shares = dict[str, float]


@dataclass(frozen=True)
class Evaluation:
    task: str
    parameters: int
    float: Estimate
    integer: Estimate  # of the program that firmware runs, on the same episodes
    disturbed: "Evaluation | None"  # in the task's disturbed form, if it has one
    clipped: Shares  # see `clipping`


def evaluate(
    network: Network,
    task: Task | str | None = None,
    *,
    episodes: int | None = None,
    seed: int = 0,
    tolerance: float | None = None,
    optimize: Goal = "speed",
    robot: Robot | None = None,
) -> Evaluation:
    """Score a network in float64, and as the integer program that it compiles to.

    With a `robot`, that program plays through the robot's own sensors and wheels.
    """
    task = task_on(robot, task, network)
    program = compile(bound_to(network, task), tolerance, optimize, task=task, robot=robot).program
    return score(network, program, task, episodes, seed)


def score(
    network: Network, program: Program, task: Task, episodes: int | None = None, seed: int = 0
) -> Evaluation:
    """As `evaluate`, for a network that is compiled already."""

    def played(world: Task, disturbed: Evaluation | None) -> Evaluation:
        status(f"scoring on unseen{' disturbed' * (world is not task)} episodes")
        met = as_met(world, program.robot)
        if met is None:
            raise InputError(f"no robot can play the task {task.name}: leave out --robot")
        players: list[tuple[Task, Policy]] = [
            (world, FloatPolicy(world, network)),
            (met, RawPolicy(met, program.inputs, program.outputs, Interpreter(program))),
        ]
        exact, integer = (
            Estimate.of(rollout(*player, unseen(world, episodes, seed)).fitness) for player in players
        )
        return Evaluation(
            task.name, network.parameters, exact, integer, disturbed, clipping(network, world, seed)
        )

    rough = task.disturbed()
    return played(task, played(rough, None) if rough else None)


def clipping(network: Network, task: Task, seed: int = 0) -> Shares:
    """For each input that ever lies beyond its range, the share of steps on which it does."""
    life, shares = recording(network, task, seed), {}
    seen = dict(zip((port.name for port in task.inputs), life.lived(life.observations), strict=True))
    for port in network.inputs:
        (low, high), values = port.value, seen[port.name]
        slack = 1e-6 * (high - low)  # for float32's rounding
        shares[port.name] = float(np.mean((values < low - slack) | (values > high + slack)))
    return {name: share for name, share in shares.items() if share}
