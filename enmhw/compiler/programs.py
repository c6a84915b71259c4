"""A `Program` from whatever a user gives: a controller, or a program.json."""

from enmhw import controller_file, files
from enmhw.codegen import Program
from enmhw.codegen.program import FORMAT, Goal
from enmhw.compiler.compiled import compile
from enmhw.compiler.for_robot import for_robot
from enmhw.errors import InputError
from enmhw.network import Network
from enmhw.profile import Robot, find_profile


def load_either(path: files.PathLike) -> Network | Program:
    """A controller file or a program.json, whichever it is."""
    document = files.read_json(path)
    if document.get("format") == FORMAT:
        return Program.from_document(document, path)
    return controller_file.from_document(document, path)


def load_program(
    path: files.PathLike, tolerance: float | None = None, optimize: Goal = "speed", robot: Robot | None = None
) -> Program:
    """A program.json as it stands, or a controller file compiled."""
    return as_program(load_either(path), tolerance, optimize, robot)


def as_program(
    source: Network | Program,
    tolerance: float | None = None,
    optimize: Goal = "speed",
    robot: Robot | None = None,
) -> Program:
    if isinstance(source, Network):
        return compile(source, tolerance, optimize, robot=robot).program
    if tolerance is not None or optimize not in ("speed", source.optimize):
        raise InputError(
            "a program.json is already compiled: give the controller file to change its precision"
        )
    return source if robot is None else for_robot(source, find_profile(robot))
