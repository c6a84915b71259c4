"""Commands that explain and show a controller, and rerun the papers' experiments."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from enmhw.cli import console, options
from enmhw.cli.robots import command_to_start
from enmhw.errors import InputError

app = typer.Typer()


@app.command()
def analyze(
    file: options.File,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="DIR", help="Also save tables, JSON and pictures.")
    ] = None,
    task: options.TaskName = None,
    settings: options.Settings = None,
    ancestor: Annotated[Path | None, Option(metavar="FILE", help="Compare with this controller.")] = None,
    survival: Annotated[int, Option(metavar="N", help="Minimize N times, and count what survives.")] = 0,
    rounds: Annotated[int, Option(metavar="N", help="Samples behind each Shapley value.")] = 100,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Explain what each synapse, neuron and sensor does."""
    import enmhw
    from enmhw.analysis.tables import tables
    from enmhw.files import check_writable

    network = enmhw.load(file)
    parent = None if ancestor is None else enmhw.load(ancestor)
    world = options.task_of(network, task, settings)
    if output:
        check_writable(output / "analysis.json")
    with enmhw.parallel(workers, scheduler):
        found = enmhw.analyze(
            network, world, ancestor=parent, survival_runs=survival, rounds=rounds, seed=seed
        )
    if output:
        enmhw.save_analysis(found, network, output, world)
    console.result(asdict(found), [("task", found.task), ("fitness", found.fitness)], as_json)
    for table in () if as_json else tables(found).values():
        print()
        console.table(table.rows, table.header)


@app.command()
def report(
    source: Annotated[Path, Argument(metavar="FILE|DIR", help="A controller file, or the folder of a run.")],
    output: options.OutputFile = Path("report.html"),
    task: options.TaskName = None,
    ancestor: Annotated[Path | None, Option(metavar="FILE", help="Show this controller beside it.")] = None,
    target: options.ProofTarget = None,
    port: Annotated[str | None, Option(metavar="P", help="Verify this board, not an emulator.")] = None,
    robot: options.Robot = None,
    as_json: options.Json = False,
) -> None:
    """Verify a controller, and write one HTML page about it."""
    import enmhw

    parent = None if ancestor is None else enmhw.load(ancestor)
    verdict = enmhw.report(source, output, ancestor=parent, task=task, target=target, port=port, robot=robot)
    console.result(
        {"file": output, **verdict.to_data()}, [("file", output), ("verdict", verdict.message)], as_json
    )
    if verdict.error:
        raise verdict.error


@app.command()
def draw(file: options.File, output: options.OutputFile, as_json: options.Json = False) -> None:
    """Draw a controller as .svg, .png or Graphviz's .dot."""
    import enmhw

    enmhw.draw(enmhw.load(file), output)
    console.result({"file": output}, [("file", output)], as_json)


@app.command()
def ready(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="With none, they are listed.")] = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="[default: NAME.json]")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Save a ready-made controller, to flash without evolving one."""
    import enmhw
    from enmhw import ready_made

    if name is None:
        found = {name: enmhw.ready(name) for name in ready_made.names()}
        data = {name: {"parameters": n.parameters, "command": n.meta["command"]} for name, n in found.items()}
        rows = [(name, *facts.values()) for name, facts in data.items()]
        console.result(data, rows, as_json, ("name", "parameters", "made by"))
        return
    network = enmhw.ready(name)
    if output is None:
        output = Path(f"{name.lower()}.json")
        if output.exists() and enmhw.load(output) != network:
            raise InputError(f"{output} exists, and would be lost. Name the file to write with -o.")
    enmhw.save(network, output)
    robot = network.task_settings.get("robot")
    command = command_to_start(output, robot) if robot else shlex.join(["enmhw", "verify", str(output)])
    console.result({"file": output}, [("file", output), ("next", command)], as_json)


@app.command()
def reproduce(
    names: Annotated[
        list[str] | None, Argument(metavar="[NAME]...", help="Experiments, or all. None lists them.")
    ] = None,
    output: Annotated[
        Path, Option("-o", "--output", metavar="DIR", help="Holds the plots, and the runs to resume from.")
    ] = Path("reproduction"),
    quick: Annotated[bool, Option("--quick", help="Two short runs each: a trial, not evidence.")] = False,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Rerun the papers' experiments, and compare the figures."""
    import enmhw
    from enmhw.reproduction import EXPERIMENTS, HEADER, row

    if not names:
        summaries = {
            name: (experiment.__doc__ or "").splitlines()[0] for name, experiment in EXPERIMENTS.items()
        }
        console.result(summaries, summaries.items(), as_json)
        return
    with enmhw.parallel(workers, scheduler):
        findings = enmhw.reproduce(names, output, quick=quick, seed=seed)
    data = {name: finding.to_data() for name, finding in findings.items()}
    console.result(data, [row(*item) for item in findings.items()], as_json, HEADER)
    if quick:
        console.say("these were quick runs: too few and too short to decide a claim")
