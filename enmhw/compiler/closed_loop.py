"""A controller in the task that it names: what it senses there, and how well it does."""

from functools import cached_property

import numpy as np

from enmhw.codegen import Interpreter, Program
from enmhw.codegen.interpreter import Integers
from enmhw.errors import InputError
from enmhw.network import Network
from enmhw.progress import log
from enmhw.reference import RawReference
from enmhw.sim.episodes import Episodes, Use
from enmhw.sim.estimate import Estimate
from enmhw.sim.policy import FloatPolicy, Policy, RawController, RawPolicy
from enmhw.sim.rollout import rollout
from enmhw.sim.task import Task
from enmhw.sim.tasks import resolve, task_for

_SAMPLES = 8  # of the task's own size, which is small where episodes are slow
# A task with no randomness has no error bar. Fitness there may fall by this share.
_LEAST_SLACK = 0.002


class ClosedLoop:
    def __init__(self, task: Task, network: Network) -> None:
        self._task, self._network = task, network
        self._floats = FloatPolicy(task, network)
        played = rollout(task, self._floats, self._episodes(Use.PRECISION), record=True)
        self._baseline = Estimate.of(played.fitness)
        # An episode that ended early starts again, since what a world shows after the end means nothing.
        steps = np.arange(len(played.observations))[:, np.newaxis, np.newaxis] % played.lengths
        seen = np.take_along_axis(played.observations, steps, axis=0)[:, self._floats.binding.observations]
        #: Raw inputs, as [step, input, episode].
        self.recorded: Integers = np.zeros(seen.shape, np.int64)
        for row, port in enumerate(network.inputs):
            self.recorded[:, row] = port.to_raw(seen[:, row])

    def keeps_fitness(self, program: Program, bars: int) -> bool:
        """Whether this many error bars reach the float network's. The ports' rounding does not count."""
        found = self._fitness(self._raw(Interpreter(program)), Use.PRECISION)
        return self._reaches(found, self._baseline, bars) or self._reaches(found, self._behind_ports, bars)

    def unseen_fitness(self, program: Program) -> tuple[Estimate, Estimate]:
        """Of the float network and of the program, on episodes that chose nothing."""
        return self._fitness(self._floats, Use.REPORT), self._fitness(
            self._raw(Interpreter(program)), Use.REPORT
        )

    @cached_property
    def _behind_ports(self) -> Estimate:
        return self._fitness(self._raw(RawReference(self._network)), Use.PRECISION)

    def _reaches(self, found: Estimate, wanted: Estimate, bars: int) -> bool:
        solved = self._task.exact and wanted.mean == self._task.ceiling  # then not one case may be lost
        slack = max(bars * (found.error + wanted.error), _LEAST_SLACK * abs(wanted.mean))
        return wanted.mean - found.mean <= (0 if solved else slack)

    def _raw(self, controller: RawController) -> RawPolicy:
        return RawPolicy(
            self._task, self._network.inputs, [o.port for o in self._network.outputs], controller
        )

    def _fitness(self, policy: Policy, use: Use) -> Estimate:
        return Estimate.of(rollout(self._task, policy, self._episodes(use)).fitness)

    def _episodes(self, use: Use) -> Episodes:
        return Episodes(_SAMPLES * self._task.sample, use)


def closed_loop(network: Network, task: Task | None) -> ClosedLoop | None:
    """A controller that does not fit the task that its file names can still be compiled."""
    if task is not None:
        return ClosedLoop(resolve(task, network), network)
    try:
        task = task_for(network)
        if task is not None:
            FloatPolicy(task, network)
    except InputError as error:
        log.warning(f"Fitness is not checked: {error}")
        return None
    return None if task is None else ClosedLoop(task, network)
