"""Commands that talk to a robot."""

import shlex
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from enmhw.cli import console, options
from enmhw.errors import CheckError, InputError

if TYPE_CHECKING:
    from enmhw.stress import Robustness
    from enmhw.targets.robots.checkup import Checkup

app = typer.Typer()

Robot = Annotated[str, options.ROBOT]
Port = Annotated[str, Option(metavar="P", help="The robot's serial port.")]
Baud = Annotated[int | None, Option(min=300, max=2**24, metavar="N", help="If not the profile's.")]
Timeout = Annotated[float, Option(metavar="SECONDS", help="Stop when an answer takes longer.")]


@app.command()
def drive(
    file: options.File,
    robot: options.Robot = None,
    port: Annotated[str | None, Option(metavar="P", help="With none, an emulated robot is driven.")] = None,
    steps: Annotated[
        int | None, Option(min=1, max=10**9, metavar="N", help="[default: until Ctrl-C]")
    ] = None,
    log: Annotated[
        Path | None, Option("--log", "-o", metavar="FILE", help="[default: drive-DATE-TIME.csv]")
    ] = None,
    baud: Baud = None,
    timeout: Timeout = 1.0,
    tolerance: options.Tolerance = None,
    optimize: options.Optimize = "speed",
    as_json: options.Json = False,
) -> None:
    """Run a tethered robot from this computer, and log each step."""
    from enmhw import robots

    driven = robots.drive(
        file,
        robot,
        port,
        steps=steps,
        log=log or _new_log(),
        baud=baud,
        timeout=timeout,
        tolerance=tolerance,
        optimize=optimize,
    )
    clipped = ", ".join(f"{count:,} of {name}" for name, count in driven.clipped.items())
    rows = [
        ("robot", f"{driven.robot} on {driven.ran_on}, now stopped"),
        (
            "steps",
            f"{driven.steps:,} of {driven.period:g} s, the longest at work for {driven.longest_step:.3f} s",
        ),
        ("overruns", f"{driven.overruns:,}"),
        ("clipped readings", clipped or "none"),
        ("log", driven.log),
    ]
    console.result(vars(driven), rows, as_json)
    if driven.interrupted:
        raise typer.Exit(130)


def _new_log() -> Path:
    stem = time.strftime("drive-%Y%m%d-%H%M%S")
    return Path(f"{stem}{'+' * len(list(Path().glob(f'{stem}*')))}.csv")


@app.command()
def check(
    robot: Robot, port: Port, baud: Baud = None, timeout: Timeout = 1.0, as_json: options.Json = False
) -> None:
    """Find swapped, reversed and dead sensors and motors. No wheel moves without your consent."""
    from enmhw import robots

    checkup = robots.check(robot, port, _ask, baud=baud, timeout=timeout)
    _report(checkup, as_json)
    if checkup.faulty:
        faults = ", ".join(f"{finding.part} is {finding.verdict}" for finding in checkup.faulty)
        raise CheckError(f"{faults}. Mend the wiring, or let `enmhw calibrate` write a profile that fits it.")


@app.command()
def calibrate(
    robot: Robot,
    port: Port,
    output: options.OutputFile,
    baud: Baud = None,
    timeout: Timeout = 1.0,
    as_json: options.Json = False,
) -> None:
    """Measure one robot's wiring, gains and offsets, and write them into a new profile."""
    from enmhw import robots

    checkup = robots.calibrate(robot, port, output, _ask, baud=baud, timeout=timeout)
    _report(checkup, as_json)
    console.say(f"wrote {output}: give it as --robot from now on")
    if dead := [finding.part for finding in checkup.faulty if "dead" in finding.faults]:
        raise CheckError(f"dead: {', '.join(dead)}. A controller that needs one of them will be refused.")


def _ask(question: str) -> str:
    console.say(question)
    if not (answer := sys.stdin.readline()):
        raise InputError(
            "the input ended before the last question: run this at a terminal, next to the robot"
        )
    return answer


def _report(checkup: "Checkup", as_json: bool) -> None:
    data = {"findings": [asdict(finding) | {"verdict": finding.verdict} for finding in checkup.findings]}
    console.result(data, [(f.part, f.verdict, f.detail) for f in checkup.findings], as_json)
    if not any(finding.checked for finding in checkup.findings):
        raise CheckError("every part was skipped, so nothing is known of this robot")


def command_to_start(controller: Path, robot: str) -> str:
    from enmhw.profile import find_profile

    verb = "flash" if find_profile(robot).onboard else "drive"
    return shlex.join(["enmhw", verb, str(controller), "--robot", robot, "--port", "PORT"])


def robustness_rows(found: "Robustness") -> list[tuple[str, str]]:
    """For `evaluate`: each line gives amounts of one fault, and the fitness that is left."""
    rows = [("with no fault", f"{found.nominal}, on {found.nominal.count:,} episodes; with each alone:")]
    for fault, strains in found.varied.items():
        amount = "{:g} periods" if fault == "latency" else "±{:.0%}"
        cells = (f"{amount.format(each.amount):>11}: {each.fitness.mean:.3f}" for each in strains)
        rows.append((f"  {fault}", "  ".join(cells)))
    return rows + [(f"  {name} dead", f"{fitness.mean:.3f}") for name, fitness in found.dead.items()]


@app.command("robots")
def list_robots(
    name: Annotated[str | None, Argument(metavar="[ROBOT]", help="Print this one's profile.")] = None,
    as_json: options.Json = False,
) -> None:
    """List the robots, or print one's profile to copy and edit."""
    from enmhw import profile

    if name is not None and not as_json:
        print(profile.source(name), end="")
        return
    found = [profile.find_profile(each) for each in ([name] if name else profile.names())]
    rows = [(p.name, p.title, p.onboard.board if p.onboard else "tethered only") for p in found]
    console.result({"robots": [*map(profile.to_document, found)]}, rows, as_json, ("robot", "", "target"))
