"""Tasks whose physics is compiled, and steps a tile of 32 episodes at a time."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.core import types
from numpy.typing import NDArray

from enmhw.errors import InputError
from enmhw.kernels import cfunc
from enmhw.sim.episodes import Keys
from enmhw.sim.lane_math import RANDOM
from enmhw.sim.lanes import ROWS, Lanes, Rows, inline, kernel, primitive, rows_of
from enmhw.sim.task import Signals, Task
from enmhw.sim.tiles import Tiles, from_tiles, new_tiles, tile_keys, to_tiles

#: A step writes these two rows of the state. A world's own rows start at `FIRST_FREE_ROW`.
REWARD, ENDED, FIRST_FREE_ROW = range(RANDOM + 1, RANDOM + 4)
_SPARE_ROWS, _UNTOUCHED = 256, 0.12345


def physics(constants: np.dtype[np.void]) -> Callable[[Callable[[Any, Rows, Rows, Rows], None]], Any]:
    """Compile a world's reset or step: `function(constants, state, actions, observations)`.

    It is called by address, so one compiled rollout loop serves every world.
    """
    signature = types.void(numba.from_dtype(constants), ROWS, ROWS, ROWS)
    return lambda function: cfunc(function, signature, error_model="numpy", _nrt=False)


class Physics(NamedTuple):
    """Addresses of a world's two functions and of its constants."""

    reset: int
    step: int
    constants: int


class KernelTask(Task):
    rows: int  # in the state
    throughput = 3e7

    @abstractmethod
    def kernels(self) -> tuple[Any, Any, NDArray[np.void]]:
        """The reset and the step, both made by `physics`, and the record of constants that they read."""

    def link(self) -> Physics:
        if "_kernels" not in vars(self):
            self._kernels = self.kernels()  # held here, since an address keeps nothing alive
        reset, step, constants = self._kernels
        return Physics(reset.address, step.address, constants.ctypes.data)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_kernels"}

    def reset(self, keys: Keys) -> Signals:
        self._count = len(keys)
        tiled = tile_keys(keys)
        self.state, self._actions, self._observations = (
            new_tiles(len(tiled), rows) for rows in (self.rows, len(self.outputs), len(self.inputs))
        )
        self.state[:, RANDOM] = tiled
        return self._run(self.link().reset)

    def step(self, actions: Signals) -> tuple[Signals, Signals, NDArray[np.bool_]]:
        to_tiles(actions, self._actions)
        observations = self._run(self.link().step)
        return observations, self.row(REWARD), self.row(ENDED) != 0

    def check_rows(self) -> None:
        """Kernels check no index, so try them with room to spare, and see whether they write there."""
        sizes = {"state": self.rows, "actions": len(self.outputs), "observations": len(self.inputs)}
        state, actions, observations = tiles = [new_tiles(1, rows + _SPARE_ROWS) for rows in sizes.values()]
        for array, rows in zip(tiles, sizes.values(), strict=True):
            array[:, rows:] = _UNTOUCHED
        actions[:, : len(self.outputs)] = 1
        reset, step, constants = self.link()
        for function in (reset, step):
            _run_tiles(function, constants, state, actions, observations)
            for array, (name, rows) in zip(tiles, sizes.items(), strict=True):
                if len(written := np.argwhere(array[0, rows:] != _UNTOUCHED)):
                    raise InputError(
                        f"a kernel writes {name}[{rows + written[-1, 0]}], but there are {rows} rows"
                    )

    def row(self, index: int) -> Signals:
        """One quantity of the state, for each episode."""
        return self.state[:, index].flatten()[: self._count]

    def _run(self, function: int) -> Signals:
        _run_tiles(function, self.link().constants, self.state, self._actions, self._observations)
        return from_tiles(self._observations, self._count)


@primitive
def call(_: Any, function: Any, constants: Any, state: Any, actions: Any, observations: Any) -> Any:
    """Call a `physics` function at an address."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> None:
        operands = [builder.inttoptr(values[1], ir.IntType(8).as_pointer()), *values[2:]]
        kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), operands)

    return types.void(types.int64, types.int64, ROWS, ROWS, ROWS), emit


class World(NamedTuple):
    """One tile of a task, as compiled code sees it."""

    physics: Physics
    state: Rows
    observations: Rows


@inline
def step_world(world: World, actions: Rows) -> tuple[Rows, Lanes, Lanes]:
    call(world.physics.step, world.physics.constants, world.state, actions, world.observations)
    return world.observations, world.state[REWARD], world.state[ENDED] != 0


@kernel
def _run_tiles(function: int, constants: int, state: Tiles, actions: Tiles, observations: Tiles) -> None:
    for tile in range(len(state)):
        call(function, constants, rows_of(state[tile]), rows_of(actions[tile]), rows_of(observations[tile]))
