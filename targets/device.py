"""A controller that runs on a board, stepped over the link."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike

from enmhw.codegen import Program
from enmhw.errors import InputError
from enmhw.targets import protocol
from enmhw.targets.faults import LinkLost, OtherFirmware
from enmhw.targets.layout import Integers, Layout, Records
from enmhw.targets.link import Link

#: An emulator's count of the instructions in each step of some sequences.
Meter = Callable[[Program, Sequence[Integers]], list[int]]


class Device:
    """Everything is in raw integers. State carries over from call to call, until `reset`."""

    def __init__(
        self, program: Program, link: Link, ran_on: str, keeps_time: bool = True, meter: Meter | None = None
    ) -> None:
        self.program, self.link, self.layout = program, link, Layout(program)
        self.ran_on = ran_on  # which emulator or which port
        self._keeps_time, self.meter = keeps_time, meter
        self._longest_micros = 0
        self._broken_off = False
        self.reset()

    def handshake(self, quiet: float = 0, wake: bytes = b"") -> None:
        """Open a new session, and refuse a board that runs another program."""
        digest = self.link.open_session(quiet, wake)
        if digest != self.layout.digest:
            raise OtherFirmware(
                f"{self.link.name} runs other firmware: its program is {digest}, not {self.layout.digest}. "
                "Run enmhw flash, or verify against the program.json that it was built with."
            )
        self._broken_off = False
        self.reset()

    @property
    def longest_step(self) -> float | None:
        """Seconds, by the device's own timer. None where it has no true one."""
        return self._longest_micros / 1e6 if self._keeps_time and self._longest_micros else None

    def reset(self, count: int = 1) -> None:
        if count != 1:
            raise InputError(f"a device plays one episode at a time, not {count}")
        self._reset_is_due = True
        #: What the device stored at its last step.
        self.state: Integers = np.array([state.initial for state in self.program.state], np.int64)

    def step(self, inputs: ArrayLike) -> Integers:
        """One value for each input, as a list or a column. The outputs come in the same form."""
        outputs = self.run(np.reshape(inputs, (1, -1)))
        return outputs.T if np.ndim(inputs) == 2 else outputs[0]

    def run(self, rows: ArrayLike) -> Integers:
        """A row of outputs for each row of inputs. This is quicker than stepping."""
        return self.trace(rows)[:, : len(self.program.outputs)]

    def trace(self, rows: ArrayLike) -> Integers:
        """Like `run`, with each step's state after its outputs."""
        return self._play([self.layout.records(checked_rows(self.program, rows), self._reset_is_due)])

    def trace_each(self, sequences: Sequence[ArrayLike]) -> list[Integers]:
        """`trace` each sequence from a reset. Short ones share frames."""
        self.reset()
        records = [self.layout.records(checked_rows(self.program, rows), True) for rows in sequences]
        return np.split(self._play(records), list(accumulate(map(len, records[:-1]))))

    def _play(self, records: Sequence[Records]) -> Integers:
        # After a fault or Ctrl-C, the device may have stopped anywhere, even within a record.
        if self._broken_off:
            if not self._reset_is_due:
                raise LinkLost(f"{self.link.name}: an earlier step was broken off. Reset the device first.")
            self.handshake()
        self._broken_off, self._reset_is_due = True, False
        ends = list(accumulate(len(record) for block in records for record in block))
        results = self.layout.results(self._stream(b"".join(block.tobytes() for block in records), ends))
        self._broken_off = False
        self.state = results[-1, len(self.program.outputs) :]
        return results

    def _stream(self, records: bytes, ends: list[int]) -> bytes:
        """Fill each request to the brim. The device steps whenever a record is complete."""
        results, start = bytearray(), 0
        while start < len(records):
            done = bisect_right(ends, start)
            end = min(
                start + protocol.MAX_REQUEST_PAYLOAD, ends[min(done + self.layout.batch, len(ends)) - 1]
            )
            digits = protocol.TIME_DIGITS + (bisect_right(ends, end) - done) * self.layout.result_digits
            reply = self.link.exchange(records[start:end], digits)
            micros = protocol.from_digits(reply[: protocol.TIME_DIGITS])
            self._longest_micros = max(self._longest_micros, micros)
            results += reply[protocol.TIME_DIGITS :]
            start = end
        return bytes(results)


def checked_rows(program: Program, rows: ArrayLike) -> Integers:
    """Refuse what the firmware's input type cannot hold, which would otherwise wrap around."""
    kind, width = program.input_type, len(program.inputs)
    wanted = f"expected one or more rows of {width} integers, one for each input"
    try:
        inputs = np.asarray(rows)
    except ValueError:
        raise InputError(wanted) from None
    if inputs.shape[1:] != (width,) or not len(inputs) or (width and inputs.dtype.kind not in "iub"):
        raise InputError(wanted)
    for end in (int(inputs.min(initial=0)), int(inputs.max(initial=0))):
        if not kind.low <= end <= kind.high:
            raise InputError(
                f"the input {end} does not fit {kind.name}, which holds {kind.low} to {kind.high}"
            )
    return inputs.astype(np.int64)
