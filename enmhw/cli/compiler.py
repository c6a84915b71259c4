"""Commands that turn a controller into integers and source code."""

import json
import sys
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from enmhw.cli import console, options
from enmhw.errors import InputError

if TYPE_CHECKING:
    from enmhw.compiler import Compiled

app = typer.Typer()

Language = Annotated[
    Literal["c", "micropython", "arduino"], Option("--lang", case_sensitive=False, help="What to write.")
]
Name = Annotated[
    str | None,
    Option(metavar="NAME", help="Names the files and functions. [default: the task, or controller]"),
]


@app.command()
def generate(
    file: options.File,
    output: options.OutputFolder,
    language: Language = "c",
    name: Name = None,
    harness: Annotated[
        bool, Option("--harness", help="Add the C that lets your own firmware answer `enmhw verify`.")
    ] = False,
    robot: options.Robot = None,
    tolerance: options.Tolerance = None,
    optimize: options.Optimize = "speed",
    as_json: options.Json = False,
) -> None:
    """Write a controller as integer C, MicroPython or an Arduino library."""
    from enmhw import codegen, compiler

    if harness and language != "c":
        raise InputError(
            "--harness is for C. An Arduino library has it, and `build` writes it for MicroPython."
        )
    if name is not None:
        codegen.check_name(name)
    source, compiled = compiler.load_either(file), None
    if isinstance(source, codegen.Program):
        program = compiler.as_program(source, tolerance, optimize, robot)
    else:
        compiled = compiler.compile(source, tolerance, optimize, robot=robot)
        program = compiled.program
    paths = []
    if harness:
        from enmhw.hardware import generate_harness

        paths = generate_harness(program, output, name)
    paths += compiler.generate(program, output, language, name)
    listed = "\n".join(path.relative_to(output).as_posix() for path in paths)
    data: dict[str, object] = {"files": paths, "program": program.digest}
    rows = [("folder", str(output)), ("files", listed), ("program", program.digest[:16])]
    if compiled:
        data |= {"precision": asdict(compiled.precision), "accuracy": asdict(compiled.accuracy)}
        rows += accuracy_rows(compiled)
    console.result(data, rows, as_json)


def accuracy_rows(compiled: "Compiled") -> Iterator[tuple[str, str]]:
    accuracy, bits = compiled.accuracy, compiled.precision.bits
    if accuracy.exact:
        yield "error, proven", "none: the outputs equal the float network's on every sequence"
    else:
        wide = f"{len(bits)} of up to {max(bits.values())} bits, the others " if bits else ""
        yield "values", f"{wide}8 bits"
        yield "tolerance", f"{100 * accuracy.tolerance:g}% of an output's range, on 99% of steps"
        scope = "one step from the float network's state" if compiled.program.state else "any step"
        yield "error, proven", f"at most {accuracy.one_step_bound:.1%} in {scope}"
        yield "error, measured", "99% of steps  largest"
        for kind, errors in {**accuracy.sequences, "one step": accuracy.one_step}.items():
            yield f"  {kind}", f"{errors.percentile_99:12.2%}  {errors.largest:7.2%}"
    if accuracy.amplified:
        yield (
            "not judged",
            f"{', '.join(accuracy.amplified)}: the network amplifies even the finest rounding there. "
            f"It was judged by one step{', by fitness' * bool(accuracy.fitness)} and by any other kinds.",
        )
    if accuracy.fitness:
        yield "fitness", "{} in float, {} in integers".format(*accuracy.fitness)


@app.command()
def predict(
    file: options.File,
    inputs: Annotated[
        Path, Argument(metavar="INPUTS.csv", help="Raw inputs, under a header that names them.")
    ],
    floats: Annotated[
        bool, Option("--float", help="Run the float network, not the integer program.")
    ] = False,
    robot: options.Robot = None,
    tolerance: options.Tolerance = None,
    optimize: options.Optimize = "speed",
    as_json: options.Json = False,
) -> None:
    """Step a controller through the rows of a table, and print its raw outputs."""
    from enmhw import compiler, prediction, tables

    controller = compiler.load_either(file)
    if robot is not None:
        if floats:
            raise InputError("a robot's units are part of the integer program: leave out --float or --robot")
        # Its sensors, not the network's inputs, name the columns.
        controller, tolerance = compiler.as_program(controller, tolerance, optimize, robot), None
    rows = tables.read_table(inputs, [port.name for port in controller.inputs])
    if not floats:
        controller = compiler.as_program(controller, tolerance, optimize)
    found = prediction.predict(controller, rows, floats=floats)
    names = [output.name for output in controller.outputs]
    console.clear_status()
    if as_json:
        print(json.dumps({"columns": names, "rows": found.tolist()}))
    else:  # as lists, all rows at once would take several times the memory
        blocks = (found[start : start + 10_000].tolist() for start in range(0, len(found), 10_000))
        sys.stdout.write(tables.format_table(names, chain.from_iterable(blocks)))
