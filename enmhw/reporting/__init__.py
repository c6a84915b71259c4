"""One HTML page about a controller, which opens offline."""

from pathlib import Path

from enmhw import controller_file, files, run_folder, targets
from enmhw.compiler import compile
from enmhw.compiler.for_robot import task_on
from enmhw.files import PathLike
from enmhw.hardware import board_at
from enmhw.network import Network
from enmhw.profile import Robot
from enmhw.proof import Proof
from enmhw.reporting.page import Scores, render
from enmhw.sim.rollout import fitness
from enmhw.sim.task import Task
from enmhw.sim.tasks import bound_to
from enmhw.targets.board import Target


def report(
    source: Network | PathLike,
    output: PathLike,
    *,
    ancestor: Network | None = None,
    task: Task | str | None = None,
    target: Target | None = None,
    port: str | None = None,
    robot: Robot | None = None,
) -> targets.Verdict:
    """Write the page for a controller, its file, or the folder of a run.

    The verdict on it is a fresh one: from the board on `port`, or else from the target's emulator.
    """
    files.check_writable(output)
    histories = {}
    if not isinstance(source, Network):
        path = Path(source)
        if path.is_dir():
            histories = run_folder.histories(path)
            ancestor = ancestor or controller_file.load(path / run_folder.ANCESTOR)
            path /= run_folder.CONTROLLER
        source = controller_file.load(path)
    world = None if task is None and source.task is None else task_on(robot, task, source)
    controller = source if world is None else bound_to(source, world)
    board = board_at(target, robot if port else None, port)
    compiled, scores = compile(controller, task=world, robot=robot), None
    if world and (measured := compiled.accuracy.fitness):
        scores = Scores(*measured, fitness(ancestor, world, measured[0].count) if ancestor else None)
    with files.scratch() as folder:
        proof = Proof.of(compiled, board, folder, port, task=world)
    files.write(output, render(controller, world, proof, scores, ancestor, histories))
    return proof.verdict
