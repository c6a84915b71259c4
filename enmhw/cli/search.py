"""Commands that evolve, minimize and score controllers."""

import shlex
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from enmhw.cli import console, options
from enmhw.cli.robots import command_to_start, robustness_rows
from enmhw.errors import CheckError, InputError

app = typer.Typer()


@app.command()
def run(
    task: options.TaskArgument,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="DIR", help="[default: runs/TASK-SEED]")
    ] = None,
    seed: options.Seed = 0,
    target: options.ProofTarget = None,
    port: Annotated[
        str | None, Option(metavar="P", help="Flash and verify this board, not an emulator.")
    ] = None,
    settings: options.Settings = None,
    robot: options.Robot = None,
    method: options.EvolutionMethod = "ga",
    generations: options.Generations = None,
    keep: options.Keep = None,
    max_params: options.MaxParams = None,
    effort: options.Effort = 1.0,
    tolerance: options.Tolerance = None,
    optimize: options.Optimize = "speed",
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Do it all: evolve, minimize, compile, build and verify."""
    import enmhw

    world = options.task_of(None, task, settings, robot)
    with options.search_executor(workers, scheduler):
        done = enmhw.run(
            world,
            output,
            seed=seed,
            target=target,
            port=port,
            robot=robot,
            method=method,
            generations=generations,
            keep=keep,
            max_params=max_params,
            effort=effort,
            tolerance=tolerance,
            optimize=optimize,
        )
    scores, verdict = done.evaluation, done.verdict
    judged_on = "rows, which are all that there are" if world.exact else "unseen episodes"
    rows = [
        ("parameters", f"{done.ancestor.parameters} before, {scores.parameters} after"),
        ("fitness", f"{done.ancestor_fitness} before, {scores.float} after"),
        ("integer fitness", f"{scores.integer}, all on {scores.integer.count:,} {judged_on}"),
        (
            "firmware",
            f"{done.image.flash:,} bytes of flash and {done.image.ram:,} of RAM, with the serial harness",
        ),
        ("verified", f"{verdict.steps:,} steps, {'no difference' if verdict.passed else verdict.outcome}"),
        ("ran on", verdict.ran_on),
        ("report", done.folder / "report.html"),
    ]
    if robot and not port:
        rows.append(("next", command_to_start(done.folder / "controller.json", robot)))
    console.result({"folder": done.folder, **done.to_data()}, rows, as_json)
    if verdict.difference:
        replay = [
            "enmhw",
            "verify",
            str(done.image.folder / "program.json"),
            "--target",
            target or done.image.target,
            "--seed",
            str(seed),
        ]
        replay += ["--task", task, *(["--port", port] if port else [])]
        raise CheckError(f"{verdict.message}. Replay: {shlex.join(replay)}")
    if verdict.error:
        raise verdict.error


@app.command()
def evolve(
    task: options.TaskArgument,
    output: options.OutputFile,
    method: options.EvolutionMethod = "ga",
    settings: options.Settings = None,
    robot: options.Robot = None,
    seed: options.Seed = 0,
    population: Annotated[int, Option(metavar="N", help="Members of each generation.")] = 100,
    generations: options.Generations = None,
    attempts: Annotated[
        int | None,
        Option(metavar="N", help="The fewest fresh starts. [default: 4; 1 on avoid or a slow task]"),
    ] = None,
    runs: Annotated[int, Option(metavar="N", help="Evolve from this many seeds, and keep the fittest.")] = 1,
    rules: Annotated[
        list[str] | None,
        Option(
            "--rule", metavar="NAME=VALUE", help="Change a rule of structural evolution. May be repeated."
        ),
    ] = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Evolve a controller for a task."""
    import enmhw
    from enmhw.checkpoint import beside
    from enmhw.evolution import shortfall

    world = options.task_of(None, task, settings, robot)
    with beside(output) as checkpoint, options.search_executor(workers, scheduler):
        result = enmhw.evolve(
            world,
            method=method,
            seed=seed,
            population=population,
            generations=generations,
            attempts=attempts,
            runs=runs,
            rules=options.parse_settings(rules, "--rule"),
            checkpoint=checkpoint,
        )
        enmhw.save(result.best, output)
    counts = {"parameters": result.best.parameters, "generations": len(result.history), "steps": result.steps}
    data = {"file": output, "fitness": asdict(result.fitness), "reached_goal": result.reached_goal, **counts}
    rows: list[tuple[str, object]] = [("file", output), ("fitness", result.fitness), *counts.items()]
    if result.runs:
        each = [
            {"seed": r.seed, "fitness": asdict(r.fitness), "parameters": r.best.parameters}
            for r in result.runs
        ]
        data |= {"seed": result.seed, "runs": each}
        rows += [(f"seed {r.seed}", f"{r.fitness}, {r.best.parameters} parameters") for r in result.runs]
        rows.append(("kept", f"seed {result.seed}"))
    console.result(data, rows, as_json)
    if not result.reached_goal:
        raise CheckError(shortfall(result.fitness, world.goal, output))


@app.command()
def minimize(
    file: options.File,
    output: options.OutputFile,
    task: options.TaskName = None,
    settings: options.Settings = None,
    robot: options.Robot = None,
    inputs: Annotated[
        Path | None,
        Option(metavar="CSV", help="Instead of a task: keep the outputs on these recorded inputs."),
    ] = None,
    keep: options.Keep = None,
    max_params: options.MaxParams = None,
    method: Annotated[
        Literal["enm", "paper", "threshold", "random", "magnitude", "shapley"],
        Option(case_sensitive=False, help="All but the default keep to the ancestor's wiring."),
    ] = "enm",
    seed: options.Seed = 0,
    effort: options.Effort = 1.0,
    rate: Annotated[
        float | None, Option(metavar="P", help="Skips the paper's search for a deletion rate.")
    ] = None,
    curve: Annotated[
        Path | None, Option(metavar="DIR", help="Also save the best network of each size.")
    ] = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Shrink a controller to a handful of parameters."""
    import enmhw
    from enmhw.checkpoint import beside
    from enmhw.controller_file import dumps
    from enmhw.files import write_all

    network = enmhw.load(file)
    if not (network.task or task or inputs):
        raise InputError(f"{file} names no task: give one with --task, or recorded inputs with --inputs")
    world = None if inputs and not (task or settings) else options.task_of(network, task, settings, robot)
    with beside(output) as checkpoint, options.search_executor(workers, scheduler):
        result = enmhw.minimize(
            network,
            world,
            inputs=inputs,
            keep=keep,
            max_params=max_params,
            method=method,
            seed=seed,
            effort=effort,
            rate=rate,
            checkpoint=checkpoint,
        )
        if curve:
            write_all(curve, {f"{p.network.parameters:04}.json": dumps(p.network) for p in result.curve})
        enmhw.save(result.best, output)  # first, in case no precision can follow it
        precision = enmhw.compile(result.best, task=result.task).precision
        enmhw.save(replace(result.best, precision=precision), output)
    if not result.shrank:
        console.say(f"nothing smaller kept enough fitness, so {output} is the ancestor")
    before, after = result.ancestor.parameters, result.best.parameters
    data = {
        "file": output,
        "parameters": after,
        "fitness": asdict(result.fitness),
        "ancestor": {"parameters": before, "fitness": asdict(result.ancestor_fitness)},
        "curve": [{"parameters": p.network.parameters, "fitness": asdict(p.fitness)} for p in result.curve],
        "steps": result.steps,
    }
    rows = [(file, before, result.ancestor_fitness), (output, after, result.fitness)]
    console.result(data, rows, as_json, ("", "parameters", "fitness on unseen episodes"))


@app.command()
def evaluate(
    file: options.File,
    task: options.TaskName = None,
    settings: options.Settings = None,
    robot: options.Robot = None,
    episodes: Annotated[
        int | None, Option(min=2, max=10**6, metavar="N", help="[default: the task's]")
    ] = None,
    seed: options.Seed = 0,
    tolerance: options.Tolerance = None,
    optimize: options.Optimize = "speed",
    as_json: options.Json = False,
) -> None:
    """Score a controller on unseen episodes, in floats and in integers, and a robot's under each fault."""
    import enmhw
    from enmhw.sim.tasks import is_about_robots

    network = enmhw.load(file)
    world = options.task_of(network, task, settings, robot)
    result = enmhw.evaluate(
        network, world, episodes=episodes, seed=seed, tolerance=tolerance, optimize=optimize, robot=robot
    )
    rows = [("task", result.task), ("parameters", result.parameters), ("episodes", result.float.count)]
    rows += [("float fitness", result.float), ("integer fitness", result.integer)]
    if rough := result.disturbed:
        rows.append(("when disturbed", f"{rough.float} in float, {rough.integer} in integers"))
    for label, part in (("inputs clipped", result), ("  when disturbed", rough)):
        if part and (rough or part.clipped):
            shares = (f"{name} on {100 * share:.2g}% of steps" for name, share in part.clipped.items())
            rows.append((label, ", ".join(shares) or "never"))
    data = asdict(result)
    if is_about_robots(world):
        strained = enmhw.robustness(network, world, episodes=episodes, seed=seed)
        data["robustness"] = asdict(strained)
        rows += robustness_rows(strained)
    console.result(data, rows, as_json)
