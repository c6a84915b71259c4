"""Runs one plain stepping function through NumPy or, once the job repays importing it, through Numba.

A stepper has the signature `(code, constants, inputs, outputs, memory)`. It only adds, compares and
indexes what it finds in the last three, so the same text serves when each item is a row of sequences
(NumPy) and when it is one number (Numba, a sequence at a time).
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enmhw.progress import status

Stepper = Callable[[Any, Any, Any, Any, Any], None]

# Words of code that NumPy works through in about the time that Numba takes to load.
_BREAK_EVEN = 1_000_000
# Words between two reports of progress. Ctrl-C is also heard only then.
_STRIDE = 200_000_000
# NumPy's rows stay in the cache up to this width.
_WIDTH = 8192

_integer_work = Counter[Stepper]()


@cache
def _compiled(stepper: Stepper) -> Stepper:
    from enmhw import kernels

    return kernels.njit(stepper)


class Machine:
    """A stepper with its code. If no step `recalls` the last, many steps can run side by side."""

    def __init__(
        self, stepper: Stepper, code: Sequence[int], constants: NDArray[Any], outputs: int, recalls: bool
    ) -> None:
        self._stepper, self._constants, self._outputs, self._recalls = stepper, constants, outputs, recalls
        self._code, self._code_array = list(code), np.array(code, np.int64)
        # Integers come out alike either way, so machines can share the wait. A float's last bit may differ.
        self._work = _integer_work if constants.dtype.kind == "i" else Counter[Stepper]()

    def run(self, inputs: NDArray[Any], width: int, memory: NDArray[Any]) -> NDArray[Any]:
        """[step, input, sequence] in, [step, output, sequence] out. `memory` is [cell, sequence]."""
        steps, count = len(inputs), memory.shape[1]
        if inputs.shape[1:] != (width, count):
            raise ValueError(f"a step takes inputs of the shape {(width, count)}, not {inputs.shape[1:]}")
        inputs = inputs.astype(memory.dtype, copy=False)
        outputs = np.empty((steps, self._outputs, count), memory.dtype)
        if not self._recalls and steps > 1:
            self._run_side_by_side(inputs[:-1], outputs[:-1], len(memory))
            outputs[-1:] = self.run(inputs[-1:], width, memory)
            return outputs
        self._work[self._stepper] += steps * len(self._code)
        if self._work[self._stepper] > _BREAK_EVEN and steps * len(self._code) > 8 * count:
            self._run_compiled(inputs, outputs, memory)
        else:
            self._stepper(self._code, self._constants, inputs, outputs, memory)
        return outputs

    def _run_side_by_side(self, inputs: NDArray[Any], outputs: NDArray[Any], cells: int) -> None:
        steps, width, count = inputs.shape
        stride = max(1, _WIDTH // count)
        for start in range(0, steps, stride):
            block = inputs[start : start + stride]
            rows = block.transpose(1, 0, 2).reshape(1, width, len(block) * count)
            found, memory = (
                np.zeros((height, rows.shape[2]), inputs.dtype) for height in (self._outputs, cells)
            )
            self._stepper(self._code, self._constants, rows, found[np.newaxis], memory)
            outputs[start : start + stride] = found.reshape(-1, len(block), count).transpose(1, 0, 2)
            if steps * count * len(self._code) > _STRIDE:
                status(f"step {start + len(block):,} of {steps:,}")

    def _run_compiled(self, inputs: NDArray[Any], outputs: NDArray[Any], memory: NDArray[Any]) -> None:
        steps, _, count = inputs.shape
        stepper, stride = _compiled(self._stepper), max(1, _STRIDE // len(self._code))
        for sequence in range(count):
            cells = memory[:, sequence].copy()
            for start in range(0, steps, stride):
                given = inputs[start : start + stride, :, sequence].copy()
                found = np.empty((len(given), self._outputs), memory.dtype)
                stepper(self._code_array, self._constants, given, found, cells)
                outputs[start : start + stride, :, sequence] = found
                if steps > stride:
                    status(f"step {start + len(given):,} of {steps:,}")
            memory[:, sequence] = cells
