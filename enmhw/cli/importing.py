"""The command that takes a network from another library."""

from pathlib import Path
from typing import Annotated, TypeVar

import typer
from typer import Argument, Option

from enmhw.cli import console, options
from enmhw.errors import InputError, quoted

app = typer.Typer()

Number = TypeVar("Number", int, float)


@app.command("import")
def import_(
    source: Annotated[
        Path,
        Argument(
            metavar="SOURCE", help="An .onnx file, or a .json export of neat-python.", show_default=False
        ),
    ],
    output: options.OutputFile,
    task: Annotated[
        str | None,
        Option("--task", metavar="TASK", help="Gives the inputs and outputs its names and ranges."),
    ] = None,
    settings: options.Settings = None,
    inputs: Annotated[
        Path | None, Option(metavar="CSV", help="Recorded inputs, from which each takes its range.")
    ] = None,
    input_range: Annotated[
        tuple[float, float] | None, Option(metavar="LOW HIGH", help="The range of every input.")
    ] = None,
    ranges: Annotated[
        list[str] | None,
        Option(
            "--range",
            metavar="NAME=LOW,HIGH",
            help="The range of one input or output. One for each input, in order, also names them.",
        ),
    ] = None,
    raw: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=LOW,HIGH",
            help="The integers that stand for that range on the device. May be repeated.",
        ),
    ] = None,
    take: Annotated[
        list[str] | None,
        Option(
            metavar="NAME", help="An output of the ONNX graph to keep. May be repeated. [default: the first]"
        ),
    ] = None,
    argmax: Annotated[bool, Option("--argmax", help="Give the index of the largest output.")] = False,
    as_json: options.Json = False,
) -> None:
    """Make a controller file from a network that was trained elsewhere."""
    import enmhw

    if settings and task is None:
        raise InputError("--set changes a task, so it needs --task")
    result = enmhw.import_network(
        source,
        None if task is None else enmhw.task(task, **options.parse_settings(settings)),
        inputs=inputs,
        input_range=input_range,
        ranges=_parse_ranges("--range", ranges, float),
        raw=_parse_ranges("--raw", raw, int),
        take=take or (),
        argmax=argmax,
    )
    network = result.network
    enmhw.save(network, output)
    for note in result.notes:
        console.say(note)
    rows: list[tuple[str, object]] = [("file", output), ("parameters", network.parameters)]
    for port in (*network.inputs, *(output.port for output in network.outputs)):
        rows.append((port.name, "{:g} to {:g}, raw {} to {}".format(*port.value, *port.raw)))
    if result.difference is not None:
        rows.append(("checked", f"within {result.difference:.1g} of ONNX's own outputs, on random inputs"))
    data = {
        "file": output,
        "parameters": network.parameters,
        "notes": result.notes,
        "difference": result.difference,
    }
    console.result(data, rows, as_json)


def _parse_ranges(
    option: str, texts: list[str] | None, kind: type[Number]
) -> dict[str, tuple[Number, Number]]:
    ranges = {}
    for text in texts or ():
        name, _, ends = text.rpartition("=")
        try:
            low, high = map(kind, ends.split(","))
        except ValueError:
            raise InputError(
                f"{option} takes NAME=LOW,HIGH, such as in0=0,1023, not {quoted(text)}"
            ) from None
        ranges[name.strip()] = low, high
    return ranges
