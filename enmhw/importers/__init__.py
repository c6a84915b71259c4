"""Takes a network that was trained elsewhere, exactly or not at all."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from enmhw import files
from enmhw.errors import CheckError, InputError, check_choice, quoted
from enmhw.importers import ports
from enmhw.importers.draft import OPEN, Draft
from enmhw.importers.neat import read_neat
from enmhw.network import Network, Output, Port
from enmhw.reference import Floats, Reference
from enmhw.sim.csv_task import CsvTask
from enmhw.sim.ranges import RAW, covering
from enmhw.sim.task import Task
from enmhw.sim.tasks import bound_to, resolve
from enmhw.tables import Table, numbers

Range = tuple[float, float]
CHECKED_ROWS = 200
# The source computes in float32, so its own rounding grows with its sums. A mistake is far larger.
_MISMATCH = 1e-3
_PICKLES = (".pkl", ".pickle", ".joblib", ".pt", ".pth", ".ckpt", ".zip", ".gz")


@dataclass(frozen=True)
class Imported:
    network: Network
    notes: tuple[str, ...]  # whatever was left out or interpreted
    #: The largest difference from ONNX's reference implementation, on random inputs. None for other sources.
    difference: float | None


def import_network(
    source: files.PathLike,
    task: Task | str | None = None,
    *,
    inputs: files.PathLike | None = None,
    input_range: Range | None = None,
    ranges: Mapping[str, Range] | None = None,
    raw: Mapping[str, tuple[int, int]] | None = None,
    take: Sequence[str] = (),
    argmax: bool = False,
) -> Imported:
    """Read an ONNX file, or a JSON export of neat-python.

    An input's range is the first that is given of: its entry in `ranges`, `input_range`, its column in the
    table of recorded `inputs`, and the task's. `ranges` may also bound outputs, and name all inputs in order.
    `raw` gives the integers that stand for a signal's range on the device. `take` names the outputs of an
    ONNX graph to keep, by default the first. `argmax` turns several outputs into the index of the largest,
    as a task with a choice does.
    """
    world = None if task is None else resolve(task)
    argmax |= world is not None and len(world.outputs) == len(world.choices) == 1
    draft = _read(Path(source), take, argmax)
    exact = draft.network
    if world:
        _check_fit(draft, world)
        draft.network = ports.with_inputs(exact, _renamed(exact.inputs, [port.name for port in world.inputs]))
        draft.network = ports.with_actions(
            draft, world, bool(draft.original) and world.name.startswith("gym:")
        )
    of_inputs = dict(ranges or {})
    of_outputs = {
        o.name: of_inputs.pop(o.name) for o in draft.network.outputs if o.source and o.name in of_inputs
    }
    found = _input_ports(draft.network, world, inputs, input_range, of_inputs)
    draft.network = ports.with_inputs(draft.network, found)
    outputs = tuple(
        _bounded(o, *of_outputs[o.name]) if o.name in of_outputs else o for o in draft.network.outputs
    )
    draft.network = replace(draft.network, outputs=outputs)
    network = _with_raw(ports.closed(draft), raw or {})
    difference = draft.original and _difference(exact, draft.original, found)

    meta: dict[str, object] = {"imported": {"from": Path(source).name, "notes": draft.notes}}
    if draft.labels and draft.labels != list(map(str, range(len(draft.labels)))):
        meta["classes"] = draft.labels
        draft.notes.append(
            f"the output is the index, from 0, of one of {', '.join(map(quoted, draft.labels))}"
        )
    network = replace(bound_to(network, world) if world else network, meta=meta)
    return Imported(network, tuple(draft.notes), difference)


def _read(path: Path, take: Sequence[str], argmax: bool) -> Draft:
    suffix = path.suffix.lower()
    if suffix == ".onnx":
        from enmhw.importers.onnx import read_onnx

        return read_onnx(path, take, argmax)
    if suffix in _PICKLES:
        raise InputError(
            f"{path}: opening a pickle can run any code, so enmhw never does. Export the model to ONNX."
        )
    if suffix != ".json":
        raise InputError(f"{path}: enmhw imports .onnx files, and .json files from neat-python")
    if take:
        raise InputError("--take is for ONNX files")
    draft = read_neat(files.read_json(path), path)
    return replace(draft, network=ports.as_choice(draft.network)) if argmax else draft


def _check_fit(draft: Draft, task: Task) -> None:
    if (count := len(draft.network.inputs)) != len(task.inputs):
        raise InputError(
            f"the network takes {count} inputs, but the task {task.name} gives {len(task.inputs)}"
        )
    if isinstance(task, CsvTask) and draft.labels and [draft.labels] != list(task.classes.values()):
        theirs = [label for labels in task.classes.values() for label in labels]
        raise InputError(f"the network's classes are {draft.labels}, but those of {task.name} are {theirs}")


def _renamed(inputs: Sequence[Port], names: Sequence[str]) -> list[Port]:
    return [replace(port, name=name) for port, name in zip(inputs, names, strict=True)]


def _input_ports(
    network: Network,
    task: Task | None,
    recorded: files.PathLike | None,
    common: Range | None,
    own: Mapping[str, Range],
) -> list[Port]:
    found = list(network.inputs)
    if recorded is not None:
        found = _recorded(recorded, [port.name for port in found], adopt_names=task is None)
    elif task is not None:
        found = ports.visited(network, task, () if common else task.guessed)
    elif len(own) == len(found) and not any(port.name in own for port in found):
        found = _renamed(found, list(own))
    for name in own:
        check_choice("input", name, [port.name for port in found])
    for index, port in enumerate(found):
        if given := own.get(port.name, common):
            found[index] = _stated(port.name, *given)
        elif port.value[1] == OPEN:
            ways = "--input-range LOW HIGH, --range NAME=LOW,HIGH, recorded --inputs or a --task"
            raise InputError(f"integer code needs the range of the input {quoted(port.name)}: give {ways}")
    return found


def _bounded(output: Output, low: float, high: float) -> Output:
    """Its present range may stand for the model's own clip, so it can only narrow."""
    port, (floor, ceiling) = _stated(output.name, low, high), output.port.value
    if low < floor or high > ceiling:
        end = floor if low < floor else ceiling
        raise InputError(f"{quoted(output.name)} is clipped at {end:g}, so its range cannot go past that")
    return replace(output, value=port.value, raw=port.raw)


def _with_raw(network: Network, raw: Mapping[str, tuple[int, int]]) -> Network:
    signals = [port.name for port in network.inputs] + [out.name for out in network.outputs if out.raw]
    for name, ends in raw.items():
        check_choice("signal", name, signals)
        if max(map(abs, ends)) >= 2**30:
            raise InputError(f"{quoted(name)}: the raw range must lie within ±(2³⁰ − 1)")
    return replace(
        network,
        inputs=tuple(replace(port, raw=raw.get(port.name, port.raw)) for port in network.inputs),
        outputs=tuple(replace(out, raw=raw.get(out.name, out.raw)) for out in network.outputs),
    )


def _recorded(path: files.PathLike, names: list[str], adopt_names: bool) -> list[Port]:
    """From the columns with these names, or else from the table's columns of numbers, if as many."""
    table = Table(path)
    if not all(map(table.has, names)):
        numeric = list(filter(table.holds_numbers, table.names))
        if not adopt_names or len(numeric) != len(names) or any(map(table.has, names)):
            wanted = f"columns named {', '.join(names[:3])}{'...' * (len(names) > 3)}"
            others = f", or else just {len(names)} columns of numbers, not {len(numeric)}" * adopt_names
            raise InputError(f"{path}: the network's inputs need {wanted}{others}")
        names = numeric
    return list(map(covering, names, numbers(table, names).T))


def _stated(name: str, low: float, high: float) -> Port:
    if not -OPEN < low < high < OPEN:
        raise InputError(f"{quoted(name)}: the range [{low:g}, {high:g}] must be finite and ascend")
    # A wide range between whole numbers is most likely a converter's, whose readings then need no scaling.
    whole = math.floor(low), math.floor(high)
    is_raw = whole == (low, high) and 255 <= high - low < 2**16 and abs(low) < 2**16
    return Port(name, whole if is_raw else RAW, (low, high))


def _difference(network: Network, original: Callable[[Floats], Floats], inputs: Sequence[Port]) -> float:
    rows = (
        ports.probes(inputs, 1, 2 * CHECKED_ROWS)[0, :, :CHECKED_ROWS].astype(np.float32).astype(np.float64)
    )
    reference = Reference(network)
    reference.reset(CHECKED_ROWS)
    ours, theirs = reference.step(rows), original(rows.T).T
    errors = np.abs(ours - theirs)
    # Rounding may tip a near tie between options, or a threshold.
    wrong = ~(errors <= _MISMATCH * np.maximum(np.abs(theirs).max(axis=1, keepdims=True), 1))
    if wrong.mean(axis=1).max() > 0.01:
        raise CheckError(f"the imported network differs from the model by up to {errors.max():g}")
    return float(errors.max())
