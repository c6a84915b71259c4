"""The proof that a device computes exactly what the `Program` does."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from enmhw.codegen import Interpreter, Program
from enmhw.errors import InputError
from enmhw.progress import log, status
from enmhw.sim.episodes import Episodes, Use
from enmhw.sim.policy import Binding, RawPolicy
from enmhw.sim.rollout import rollout
from enmhw.sim.task import Task
from enmhw.sim.tasks import as_met, task_for
from enmhw.targets.device import Device, checked_rows
from enmhw.targets.faults import DeviceError, OtherFirmware
from enmhw.targets.layout import Integers
from enmhw.targets.mismatch import Difference, expected_results, first_difference, shrink
from enmhw.targets.planning import plan_vectors
from enmhw.targets.vectors import Vector
from enmhw.targets.verdict import Instructions, Verdict

STEPS = 10_000
MAX_STEPS = 1_000_000
_GROUP_STEPS = 200
_METERED_LENGTH = 30
_FEWEST_EPISODES, _MOST_EPISODES = 2, 64


def verify(
    program: Program, device: Device, *, seed: int = 0, steps: int = STEPS, task: Task | None = None
) -> Verdict:
    """Compare every output and state value, in open loop and then with the device playing the task.

    The open loop has at least `steps` steps, and the closed loop adds about a tenth as many.
    The task defaults to the one that the program names.
    """
    if not 1 <= steps <= MAX_STEPS:
        raise InputError(f"the number of steps is {steps:,}, but it must be from 1 to {MAX_STEPS:,}")
    task = as_met(task, program.robot) or _named_task(program)
    run = _Run(program, device, seed)
    with run:
        plan, goals = plan_vectors(program, task, seed, steps)
        run.open_loop(plan)
        run.verdict.coverage = goals.report()
        if task:
            run.closed_loop(task, steps // 10)
        if device.meter:
            sample = [vector.inputs[:_METERED_LENGTH] for vector in _one_of_each_kind(plan)]
            counts = device.meter(program, sample)
            run.verdict.instructions = Instructions(max(counts), len(counts)) if counts else None
    return run.verdict


def _named_task(program: Program) -> Task | None:
    """The open loop can still prove a controller whose task cannot be played here."""
    try:
        if task := as_met(task_for(program), program.robot):
            Binding(task, program.inputs, program.outputs)
    except InputError as error:
        log.warning(f"The closed loop is skipped: {error}")
        return None
    return task


def replay(program: Program, device: Device, rows: ArrayLike) -> Verdict:
    """Compare on one sequence alone, such as one that an earlier run saved."""
    vector = Vector("replayed", checked_rows(program, rows))
    run = _Run(program, device, seed=0)
    with run:
        run.open_loop([vector])
    return run.verdict


def _one_of_each_kind(plan: Sequence[Vector]) -> list[Vector]:
    return list({vector.kind: vector for vector in sorted(plan, key=lambda v: len(v.inputs))}.values())


def _groups(plan: Sequence[Vector]) -> Iterator[list[Vector]]:
    """Enough steps to fill frames, and few enough that a difference soon shows."""
    group, steps = [], 0
    for vector in plan:
        group.append(vector)
        steps += len(vector.inputs)
        if steps >= _GROUP_STEPS or vector is plan[-1]:
            yield group
            group, steps = [], 0


class _Differs(Exception):
    def __init__(self, difference: Difference) -> None:
        self.difference = difference


class _Run:
    """Fills in a verdict. A difference or a failed link ends the `with` block, and becomes the outcome."""

    def __init__(self, program: Program, device: Device, seed: int) -> None:
        self.program, self.device = program, device
        self.verdict = Verdict(device.ran_on, program.digest, seed, period=program.period)
        self._earlier_retries = device.link.retries

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        self.verdict.retries = self.device.link.retries - self._earlier_retries
        self.verdict.longest_step = self.device.longest_step
        if isinstance(error, _Differs):
            self.verdict.difference = shrink(self.device, error.difference)
        elif isinstance(error, DeviceError):
            self.verdict.fault = error
        self.device.reset()
        return isinstance(error, _Differs | DeviceError)

    def open_loop(self, plan: Sequence[Vector]) -> None:
        device, verdict = self.device, self.verdict
        if device.program.digest != self.program.digest:
            raise OtherFirmware(f"{device.ran_on} runs other firmware: it was connected for another program")
        total = sum(len(vector.inputs) for vector in plan)
        expectations = iter(expected_results(self.program, [vector.inputs for vector in plan]))
        for group in _groups(plan):
            status(f"open loop: step {verdict.open_loop_steps:,} of {total:,}")
            traces = device.trace_each([vector.inputs for vector in group])
            for vector, found in zip(group, traces, strict=True):
                expected = next(expectations)
                if difference := first_difference(device, vector.kind, vector.inputs, found, expected):
                    verdict.open_loop_steps += difference.step
                    raise _Differs(difference)
                verdict.open_loop_steps += len(found)

    def closed_loop(self, task: Task, steps: int) -> None:
        verdict = self.verdict
        verdict.task, verdict.period = task.name, verdict.period or task.period
        policy = RawPolicy(task, self.program.inputs, self.program.outputs, _Shadowed(self.device, verdict))
        while verdict.episodes < (_MOST_EPISODES if verdict.closed_loop_steps < steps else _FEWEST_EPISODES):
            rollout(task, policy, Episodes(1, Use.VERIFY, verdict.seed, generation=1 + verdict.episodes))
            verdict.episodes += 1


class _Shadowed:
    """The device drives, and the interpreter follows. While they agree, so would their trajectories."""

    def __init__(self, device: Device, verdict: Verdict) -> None:
        self._device, self._verdict, self._interpreter = device, verdict, Interpreter(device.program)

    def reset(self, count: int) -> None:
        self._device.reset(count)
        self._interpreter.reset(count)
        self._history: list[tuple[Integers, Integers, Integers]] = []

    def step(self, inputs: Integers) -> Integers:
        status(f"closed loop: episode {self._verdict.episodes + 1}, step {len(self._history):,}")
        outputs = self._device.step(inputs)
        found = np.concatenate([outputs[:, 0], self._device.state])
        [right] = self._interpreter.run(inputs[np.newaxis])  # unlike `step`, it compiles a large program
        expected = np.concatenate([right, self._interpreter.state])[:, 0]
        self._history.append((inputs[:, 0], found, expected))
        if not np.array_equal(found, expected):
            rows = map(np.array, zip(*self._history, strict=True))
            if difference := first_difference(self._device, "closed-loop", *rows):
                raise _Differs(difference)
        self._verdict.closed_loop_steps += 1
        return outputs
