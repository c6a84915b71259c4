"""Commands that build, flash, emulate and verify firmware."""

import hashlib
import json
import shlex
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from enmhw.cli import console, options
from enmhw.errors import CheckError, InputError, ToolError

if TYPE_CHECKING:
    from enmhw.codegen import Program
    from enmhw.targets import Board, Flashed, Image

app = typer.Typer()

Target = Annotated[
    str | None,
    Option(
        "--target",
        metavar="T",
        help="One that `enmhw targets` lists, or a board's TOML file. [default: the robot's, or microbit]",
    ),
]
ImageFile = Annotated[
    Path | None, Option("--image", metavar="ELF", help="Emulate this image, not a fresh build of FILE.")
]
EmulatorName = Annotated[str | None, Option(metavar="NAME", help="Another of the target's emulators.")]


def _sizes(board: "Board", program: "Program", firmware: "Image | Flashed") -> list[tuple[str, str]]:
    from enmhw.targets.robots.firmware import stands_alone
    from enmhw.targets.robots.vendors import not_compiled

    rows = [("target", f"{board.name}: {board.title}"), ("program", firmware.digest[:16])]
    if program.robot:
        alone = stands_alone(program, board.toolchain.driver)
        role = "stands alone, and boots disarmed" if alone else "this board can verify it, but not drive it"
        rows.append(("robot", f"{program.robot.name}: {role}"))
    elif [output.name for output in program.outputs] == ["left", "right"]:
        rows.append(("robot", "none: this image only answers verify. Add --robot to make it drive"))
    if not firmware.flash:
        return [*rows, ("note", not_compiled(board))]
    return [
        *rows,
        ("flash", f"{firmware.flash:,} of {board.flash:,} bytes"),
        ("RAM", f"{firmware.ram:,} of {board.ram:,} bytes"),
    ]


@app.command()
def build(
    file: options.File,
    output: options.OutputFolder,
    target: Target = None,
    robot: options.Robot = None,
    tolerance: options.Tolerance = None,
    optimize: options.Optimize = "speed",
    as_json: options.Json = False,
) -> None:
    """Compile a controller and the serial harness into a board's image."""
    from enmhw import compiler, hardware, targets

    program = compiler.load_program(file, tolerance, optimize, robot)
    board = hardware.board_for(target, program.robot)
    image = targets.build(program, board, output)
    console.result(asdict(image), [*_sizes(board, program, image), ("image", image.path)], as_json)


@app.command()
def flash(
    file: options.File,
    target: Target = None,
    robot: options.Robot = None,
    port: Annotated[str | None, Option(metavar="P", help="Needed unless exactly one board fits.")] = None,
    tolerance: options.Tolerance = None,
    optimize: options.Optimize = "speed",
    as_json: options.Json = False,
) -> None:
    """Put a controller on a board, and confirm that it runs."""
    from enmhw import compiler, hardware, targets

    program = compiler.load_program(file, tolerance, optimize, robot)
    board = hardware.board_to_flash(target, program.robot)
    flashed = targets.flash(program, board, port)
    console.result(asdict(flashed), [*_sizes(board, program, flashed), ("running on", flashed.port)], as_json)


@app.command()
def emulate(
    file: options.File,
    target: Target = None,
    robot: options.Robot = None,
    image: ImageFile = None,
    emulator: EmulatorName = None,
    tolerance: options.Tolerance = None,
    optimize: options.Optimize = "speed",
    as_json: options.Json = False,
) -> None:
    """Serve an emulated board until Ctrl-C. The first line printed is its port."""
    from enmhw import compiler, hardware

    program = compiler.load_program(file, tolerance, optimize, robot)
    with hardware.emulate(program, target, image=image, emulator=emulator) as emulation:
        console.clear_status()
        described = json.dumps({"port": emulation.port, "emulator": emulation.title})
        print(described if as_json else emulation.port, flush=True)
        console.say(f"{emulation.title} is running. Ctrl-C ends it.")
        while not (cause := emulation.post_mortem()):
            time.sleep(0.2)
        raise ToolError(f"{emulation.title}: {cause}")


@app.command()
def verify(
    file: options.File,
    target: Target = None,
    robot: options.Robot = None,
    port: Annotated[str | None, Option(metavar="P", help="With none, the target's emulator is used.")] = None,
    baud: Annotated[int | None, Option(min=300, max=2**24, metavar="N", help="If not the target's.")] = None,
    image: ImageFile = None,
    emulator: EmulatorName = None,
    task: options.TaskName = None,
    seed: options.Seed = 0,
    steps: Annotated[
        int, Option(min=1, max=10**6, metavar="N", help="The fewest steps to compare.")
    ] = 10_000,
    replay: Annotated[Path | None, Option(metavar="FILE", help="Play only this saved sequence.")] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Also write the verdict as JUnit XML.")] = None,
    tolerance: options.Tolerance = None,
    optimize: options.Optimize = "speed",
    as_json: options.Json = False,
) -> None:
    """Prove that a board or its emulator computes exactly what the simulator does."""
    from enmhw import compiler, files, hardware, targets
    from enmhw.sim import tasks
    from enmhw.targets.faults import DeviceError
    from enmhw.targets.sequence_file import load_sequence

    if junit:
        files.check_writable(junit)
    program = compiler.load_program(file, tolerance, optimize, robot)
    board = hardware.board_at(target, program.robot, port)
    rows = None if replay is None else load_sequence(replay, program)
    world = None if task is None else tasks.resolve(task, program)
    try:
        with targets.connect(program, board, port, baud=baud, image=image, emulator=emulator) as device:
            if rows is None:
                verdict = targets.verify(program, device, seed=seed, steps=steps, task=world)
            else:
                verdict = targets.replay(program, device, rows)
    except DeviceError as fault:
        where = "its emulator" if port is None else f"port {port}"
        verdict = targets.Verdict(f"{board.name} on {where}", program.digest, seed, fault=fault)

    error, command = verdict.error, None
    if verdict.difference:
        command = _replay_command(program, verdict.difference.inputs, replay)
        error = CheckError(f"{verdict.message}. Replay: {command}")
    console.result(verdict.to_data() | {"replay": command}, verdict.rows(), as_json)
    if junit:
        files.write(junit, verdict.to_junit())
    if error:
        raise error


def _replay_command(program: "Program", rows: list[list[int]], replayed: Path | None) -> str:
    """Save the failing sequence, under a name that its contents give, so that it replaces no other."""
    from enmhw.targets.sequence_file import save_sequence

    words = ["enmhw", *sys.argv[1:]]
    if replayed is None:
        name = f"mismatch-{hashlib.sha256(repr((program.digest, rows)).encode()).hexdigest()[:8]}.json"
        try:
            words += ["--replay", str(save_sequence(name, program, rows))]
        except InputError as error:
            console.say(f"enmhw: {error}")  # the same seed still repeats the whole run
    return shlex.join(words)


@app.command("targets")
def list_targets(as_json: options.Json = False) -> None:
    """List the boards, their tools, and the serial ports in sight."""
    from enmhw import targets

    found = targets.survey()
    remedies: dict[str, str] = {}

    def cell(*jobs: dict[str, Any]) -> str:
        for job in jobs:
            remedies.update(job["missing"])
        return ", ".join(job["with"] + " (missing)" * bool(job["missing"]) for job in jobs)

    rows = [
        (b["name"], b["title"], cell(b["toolchain"]), cell(b["flasher"]), cell(*b["emulators"]), b["tried"])
        for b in found["targets"]
    ]
    console.result(found, rows, as_json, ("target", "board", "build", "flash", "emulate", "how far tried"))
    if not as_json:
        notes = [(f"{tool} is missing", remedy) for tool, remedy in remedies.items()]
        ports = [
            (p["name"], f"{p['description']}; fits {', '.join(p['fits']) or 'none'}") for p in found["ports"]
        ]
        print()
        console.table([*notes, *(ports or [("ports", "no USB serial port in sight")])])
