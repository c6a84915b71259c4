"""Comparing a device with the interpreter, and cutting a difference down to a sequence worth reading."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from enmhw.codegen import Interpreter, Program
from enmhw.progress import status
from enmhw.targets.coverage import side_by_side
from enmhw.targets.device import Device
from enmhw.targets.faults import DeviceError
from enmhw.targets.layout import Integers

_SHRINK_STEPS = 3000  # that shrinking may spend on the device


@dataclass(frozen=True)
class Difference:
    """The first value that differed."""

    kind: str  # of sequence
    step: int  # from 0, at the sequence's reset
    value: str  # which output or state
    device: int
    simulator: int
    #: From a reset, the last of these rows shows a difference. Shrinking makes them few and plain.
    inputs: list[list[int]]

    def __str__(self) -> str:
        return (
            f"mismatch at step {self.step} of a{'n' * (self.kind[0] in 'aeiou')} {self.kind} sequence: "
            f"{self.value} is {self.device} on the device and {self.simulator} in the simulator"
        )


def expected_results(program: Program, sequences: Sequence[Integers]) -> list[Integers]:
    """For each sequence, what `Device.trace` should give."""
    interpreter, expected = Interpreter(program), dict[int, Integers]()
    for members, inputs, lengths in side_by_side(sequences, len(program.ops)):
        interpreter.reset(len(members))
        results = np.array([np.concatenate([interpreter.step(step), interpreter.state]) for step in inputs])
        expected |= {member: results[: lengths[column], :, column] for column, member in enumerate(members)}
    return [expected[member] for member in range(len(sequences))]


def first_difference(
    device: Device, kind: str, inputs: Integers, found: Integers, expected: Integers
) -> Difference | None:
    if np.array_equal(found, expected):
        return None
    step, place = map(int, np.argwhere(found != expected)[0])
    values = int(found[step, place]), int(expected[step, place])
    return Difference(kind, step, device.layout.labels[place], *values, inputs[: step + 1].tolist())


def shrink(device: Device, difference: Difference) -> Difference:
    """Drop steps, then put inputs at rest, for as long as the device still differs."""
    program, budget = device.program, _SHRINK_STEPS
    best = np.array(difference.inputs, np.int64)

    def still_differs(inputs: Integers) -> bool:
        nonlocal best, budget
        if len(inputs) > budget:
            return False
        budget -= len(inputs)
        status(f"shrinking the failing sequence: {len(best)} steps")
        device.reset()
        [expected] = expected_results(program, [inputs])
        if smaller := first_difference(device, "", inputs, device.trace(inputs), expected):
            best = inputs[: smaller.step + 1]
        return smaller is not None

    with contextlib.suppress(DeviceError):  # the mismatch stands, whatever becomes of the link
        any(still_differs(best[-length:]) for length in _doubling(len(best)))
        for size in reversed(list(_doubling(len(best)))):
            start = 0
            while start + size < len(best):
                start += 0 if still_differs(np.delete(best, slice(start, start + size), 0)) else size
        for column, port in enumerate(program.inputs):
            plainer = best.copy()
            plainer[:, column] = np.clip(0, *port.raw)
            still_differs(plainer)
    return replace(difference, inputs=best.tolist())


def _doubling(limit: int) -> Iterator[int]:
    return (1 << power for power in range((limit - 1).bit_length()))
