"""Runs a controller over recorded rows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from enmhw.codegen import Interpreter, Program
from enmhw.compiler import as_program
from enmhw.errors import InputError, quoted
from enmhw.network import Network
from enmhw.progress import status
from enmhw.reference import RawReference

_ROWS_AT_ONCE = 2**16


def predict(controller: Network | Program, rows: ArrayLike, *, floats: bool = False) -> NDArray[np.int64]:
    """Raw inputs as [row, input] in, raw outputs as [row, output] out, as one sequence.

    The answers are the integer program's, which are a device's too; or with `floats`, the float network's.
    """
    wanted = f"expected rows of {len(controller.inputs)} inputs"
    try:
        inputs = np.asarray(rows, np.float64)
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"{wanted}: {error}") from None
    if inputs.ndim != 2 or inputs.shape[1] != len(controller.inputs):
        raise InputError(f"{wanted}, but got the shape {inputs.shape}")
    if not floats:
        machine: Interpreter | RawReference = Interpreter(as_program(controller))
    elif isinstance(controller, Program):
        raise InputError("a program.json holds no float network: give the controller file")
    else:
        machine = RawReference(controller.pruned())
    outputs = np.empty((len(inputs), len(controller.outputs)), np.int64)
    for start in range(0, len(inputs), _ROWS_AT_ONCE):
        block = inputs[start : start + _ROWS_AT_ONCE]
        if len(faults := np.argwhere(block != np.rint(block))):
            row, column = faults[0]
            raise InputError(
                f"row {start + row + 1}: {quoted(controller.inputs[column].name)} is {block[row, column]:g}, "
                "but a raw input is a whole number"
            )
        # Far beyond every raw range, and yet an integer.
        sequence: NDArray[Any] = np.clip(block, -(2**40), 2**40)[..., np.newaxis]
        outputs[start : start + len(block)] = machine.run(sequence)[..., 0]
        status(f"row {start + len(block):,} of {len(inputs):,}")
    return outputs
