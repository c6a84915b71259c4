"""`enmhw.targets` for a controller in any form: a `Network`, a `Program`, or the path of either's file."""

from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from enmhw import compiler, files, targets
from enmhw.codegen import Program, check_name
from enmhw.errors import InputError
from enmhw.network import Network
from enmhw.profile import Profile, Robot, find_profile
from enmhw.sim.task import Task
from enmhw.sim.tasks import resolve
from enmhw.targets import Board, Device, Emulation, Flashed, Image, Verdict
from enmhw.targets.board import DEFAULT, Target, find_board
from enmhw.targets.harness import c_harness
from enmhw.targets.verification import STEPS

Controller = Network | Program | files.PathLike


def _program(controller: Controller, robot: Robot | None) -> Program:
    if isinstance(controller, Network | Program):
        return compiler.as_program(controller, robot=robot)
    return compiler.load_program(controller, robot=robot)


def board_for(target: Target | None, robot: Robot | None) -> Board:
    """The target, or else the robot's own board, or else the one that needs no further tools."""
    onboard = robot and find_profile(robot).onboard
    return find_board(target or (onboard.board if onboard else DEFAULT))


def board_at(target: Target | None, robot: Robot | None, port: str | None) -> Board:
    """As `board_for`, but a verdict must not call whatever answers on a port by the default's name."""
    board = board_for(target, robot)
    is_unknown = port is not None and target is None and board.name == DEFAULT
    return replace(board, name="a board") if is_unknown else board


def board_to_flash(target: Target | None, robot: Profile | None) -> Board:
    if target is None and not (robot and robot.onboard):
        if robot:
            raise InputError(f"{robot.name} has no firmware of ours: run it tethered, with `enmhw drive`")
        raise InputError("give the board with --target, or the robot with --robot")
    return board_for(target, robot)


def generate_harness(controller: Controller, folder: files.PathLike, name: str | None = None) -> list[Path]:
    """Write the C that lets your own firmware answer `verify`, for code generated under this name."""
    program = _program(controller, None)
    name = compiler.module_name(program) if name is None else check_name(name)
    return files.write_all(folder, c_harness(program, name))


def build(
    controller: Controller, target: Target, folder: files.PathLike, *, robot: Robot | None = None
) -> Image:
    """Write the sources, the image and program.json into `folder`."""
    return targets.build(_program(controller, robot), target, folder)


def flash(
    controller: Controller,
    target: Target | None = None,
    port: str | None = None,
    *,
    robot: Robot | None = None,
) -> Flashed:
    """Build, flash, and confirm that the new program runs. With no port, the one board that fits is used."""
    program = _program(controller, robot)
    return targets.flash(program, board_to_flash(target, program.robot), port)


def emulate(
    controller: Controller,
    target: Target | None = None,
    *,
    image: files.PathLike | None = None,
    emulator: str | None = None,
    robot: Robot | None = None,
) -> AbstractContextManager[Emulation]:
    """Serve an emulated board on the `.port` of the result, for the length of a `with` block."""
    program = _program(controller, robot)
    return targets.emulate(program, board_for(target, program.robot), image=image, emulator=emulator)


def connect(
    controller: Controller,
    target: Target | None = None,
    port: str | None = None,
    *,
    baud: int | None = None,
    image: files.PathLike | None = None,
    emulator: str | None = None,
    robot: Robot | None = None,
) -> AbstractContextManager[Device]:
    """The board on `port`, or else the target's emulator, for the length of a `with` block."""
    program = _program(controller, robot)
    board = board_at(target, program.robot, port)
    return targets.connect(program, board, port, baud=baud, image=image, emulator=emulator)


def verify(
    controller: Controller,
    device: Device,
    *,
    seed: int = 0,
    steps: int = STEPS,
    task: Task | str | None = None,
) -> Verdict:
    """Compare the device with the controller's integer program, in open and closed loop."""
    program = _program(controller, device.program.robot)
    world = None if task is None else resolve(task, program)
    return targets.verify(program, device, seed=seed, steps=steps, task=world)
