"""Chooses a network's precision, and says how accurate the result is."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import get_args

from enmhw.codegen import Program, conversion
from enmhw.codegen.program import Goal
from enmhw.compiler.closed_loop import closed_loop
from enmhw.compiler.for_robot import for_robot
from enmhw.compiler.search import Search
from enmhw.compiler.trial import Errors
from enmhw.errors import check_choice
from enmhw.network import Network
from enmhw.precision import Precision
from enmhw.profile import Robot, find_profile
from enmhw.sim.estimate import Estimate
from enmhw.sim.task import Task


@dataclass(frozen=True)
class Accuracy:
    """How far a program is from its float network. An error is a share of an output's range."""

    tolerance: float
    #: Proven: equal outputs on every sequence of raw inputs.
    exact: bool
    #: Proven: the largest error of any step that starts from the float network's state.
    one_step_bound: float
    #: Measured: steps that start from the float network's state.
    one_step: Errors
    #: Measured: long sequences of each kind.
    sequences: dict[str, Errors]
    #: The kinds on which the network amplifies any rounding, so that they were left out of the judgement.
    amplified: tuple[str, ...]
    #: Measured on unseen episodes, if the task is known: the float network's, then the program's.
    fitness: tuple[Estimate, Estimate] | None


@dataclass(frozen=True)
class Compiled:
    program: Program
    precision: Precision
    _measure: Callable[[], Accuracy] = field(repr=False, compare=False)

    @cached_property
    def accuracy(self) -> Accuracy:
        return self._measure()


def compile(
    network: Network,
    tolerance: float | None = None,
    optimize: Goal = "speed",
    *,
    task: Task | None = None,
    robot: Robot | None = None,
) -> Compiled:
    """The cheapest program whose outputs stay within `tolerance` of the network's on 99% of steps.

    The tolerance is a share of each output's range: by default the one that the network records, or 2%.
    In `task`, or else the one that the network names, the program must also keep its fitness.
    For a `robot`, it reads that robot's sensors and drives its wheels, in their own units.
    """
    check_choice("goal", optimize, get_args(Goal))
    if robot is not None:
        profile = find_profile(robot)
        inner = compile(conversion.prepared(network, profile), tolerance, optimize, task=task)
        return replace(inner, program=for_robot(inner.program, profile, task))
    recorded = network.precision
    wanted = (recorded or Precision() if tolerance is None else Precision(tolerance)).tolerance
    loop = closed_loop(network, task)
    proposal = recorded if recorded and recorded.tolerance == wanted else None
    choice, judge = Search(network, wanted, optimize, loop).run(proposal)

    def measure() -> Accuracy:
        lowering, fitness = choice.lowering, loop.unseen_fitness(choice.program) if loop else None
        one_step, _ = judge.trial.one_step(lowering)
        amplified = tuple(kind for kind in judge.amplified if judge.errors[kind].percentile_99 > wanted)
        return Accuracy(
            wanted, lowering.is_exact, max(lowering.errors), one_step, judge.errors, amplified, fitness
        )

    return Compiled(choice.program, choice.lowering.precision, measure)
