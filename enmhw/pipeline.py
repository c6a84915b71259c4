"""The whole job: from a task to verified firmware, in one folder that can be resumed."""

import json
import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from enmhw import controller_file, files, run_folder, targets
from enmhw.checkpoint import beside
from enmhw.codegen.program import Goal
from enmhw.compiler import compile
from enmhw.compiler.for_robot import task_on
from enmhw.errors import CheckError
from enmhw.evaluation import Evaluation, score
from enmhw.evolution import Method, evolve, shortfall
from enmhw.files import PathLike
from enmhw.hardware import board_for
from enmhw.minimization import check_options, minimize
from enmhw.network import Network
from enmhw.precision import Precision
from enmhw.profile import Robot
from enmhw.progress import log
from enmhw.proof import Proof
from enmhw.run_folder import ANCESTOR, CONTROLLER, EVOLUTION, FIRMWARE, MINIMIZATION, PAGE, SUMMARY
from enmhw.sim.estimate import Estimate
from enmhw.sim.rollout import fitness
from enmhw.sim.scoring import fingerprint
from enmhw.sim.task import Task
from enmhw.sim.tasks import is_built_in
from enmhw.targets.board import Target

_SUMMARIZED = ("passed", "steps", "ran_on", "digest", "message")  # the rest of a verdict may vary with timing


@dataclass(frozen=True)
class Run:
    """What `run` made. Fitness is on unseen episodes."""

    folder: Path
    ancestor: Network
    ancestor_fitness: Estimate
    controller: Network
    evaluation: Evaluation
    image: targets.Image
    verdict: targets.Verdict

    def to_data(self) -> dict[str, Any]:
        return {
            "ancestor": {"parameters": self.ancestor.parameters, "fitness": asdict(self.ancestor_fitness)},
            "controller": asdict(self.evaluation),
            "firmware": {"target": self.image.target, "flash": self.image.flash, "ram": self.image.ram},
            "verdict": {key: getattr(self.verdict, key) for key in _SUMMARIZED},
        }


def run(
    task: Task | str,
    folder: PathLike | None = None,
    *,
    seed: int = 0,
    target: Target | None = None,
    port: str | None = None,
    robot: Robot | None = None,
    method: Method = "ga",
    generations: int | None = None,
    keep: float | None = None,
    max_params: int | None = None,
    effort: float = 1.0,
    tolerance: float | None = None,
    optimize: Goal = "speed",
) -> Run:
    """Evolve, minimize, compile, build and verify: on the board at `port`, or else on the target's emulator.

    The folder defaults to runs/TASK-SEED. Stages that it already holds are not repeated. Raises `CheckError`
    if evolution misses the task's goal; a failed verification is in the result's `verdict`. With a `robot`,
    the program is in its units, and on its own target the firmware stands alone.
    """
    task = task_on(robot, task)
    check_options(keep, max_params, effort)
    if tolerance is not None:
        Precision(tolerance)  # refuses a bad one before the search
    board = targets.check_target(board_for(target, robot if port else None), port)
    folder = Path(folder or Path("runs", f"{re.sub(r'[^A-Za-z0-9]+', '-', task.name).strip('-')}-{seed}"))
    evolution: dict[str, Any] = {"seed": seed, "method": method, "generations": generations}
    minimization: dict[str, Any] = {"seed": seed, "keep": keep, "max_params": max_params, "effort": effort}
    job = {"task": task.name, "settings": task.settings, **evolution, **minimization}
    if not is_built_in(task):
        job[run_folder.FINGERPRINT] = fingerprint(task)

    with run_folder.claimed(folder, job):
        ancestor, ancestor_fitness = _evolved(folder, task, evolution)
        controller = _minimized(folder, ancestor, task, minimization)
        compiled = compile(controller, tolerance, optimize, task=task)
        controller = replace(controller, precision=compiled.precision)
        controller_file.save(controller, folder / CONTROLLER)
        if robot is not None:  # the file's precision stays that of the network's own ports
            compiled = compile(controller, optimize=optimize, task=task, robot=robot)
        evaluation = score(controller, compiled.program, task)
        log.info(f"minimized: {controller.parameters} parameters, fitness {evaluation.float}")
        if controller.parameters >= ancestor.parameters:
            log.info("nothing smaller kept enough fitness, so the controller is the ancestor")

        run_folder.withdraw_verdict(folder, compiled.program.digest, board.name)
        proof = Proof.of(compiled, board, folder / FIRMWARE, port, task=task, flash=True, seed=seed)
        result = Run(folder, ancestor, ancestor_fitness, controller, evaluation, proof.image, proof.verdict)
        files.write(folder / SUMMARY, json.dumps(result.to_data(), indent=2) + "\n")
        _illustrate(result, task, proof)
    return result


def _evolved(folder: Path, task: Task, options: dict[str, Any]) -> tuple[Network, Estimate]:
    path, found = folder / ANCESTOR, None
    if not path.exists():
        with beside(path) as checkpoint:
            found = evolve(task, checkpoint=checkpoint, **options)
            run_folder.save_stage(folder, EVOLUTION, ANCESTOR, found)
    ancestor = controller_file.load(path)
    reached = found.fitness if found else fitness(ancestor, task)
    if task.goal is not None and reached.mean < task.goal:
        raise CheckError(shortfall(reached, task.goal, path))
    log.info(f"evolved: {ancestor.parameters} parameters, fitness {reached}")
    return ancestor, reached


def _minimized(folder: Path, ancestor: Network, task: Task, options: dict[str, Any]) -> Network:
    path = folder / CONTROLLER
    if not path.exists():
        with beside(path) as checkpoint:
            found = minimize(ancestor, task, checkpoint=checkpoint, **options)
            run_folder.save_stage(folder, MINIMIZATION, CONTROLLER, found)
    return controller_file.load(path)


def _illustrate(run: Run, task: Task, proof: Proof) -> None:
    from enmhw import pictures  # Matplotlib is slow to load
    from enmhw.reporting.page import Scores, render

    scores = Scores(run.evaluation.float, run.evaluation.integer, run.ancestor_fitness)
    page = render(run.controller, task, proof, scores, run.ancestor, run_folder.histories(run.folder))
    drawn = {
        run_folder.NETWORK: pictures.draw_network(run.controller),
        run_folder.PATH: pictures.draw_paths(run.controller, task),
    }
    files.write_all(run.folder, {PAGE: page} | {name: pictures.png(p) for name, p in drawn.items() if p})
