"""Reads a multi-layer perceptron from ONNX, by running its graph on symbols for a batch of one."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from enmhw import files
from enmhw.errors import InputError, check_choice, quoted
from enmhw.extras import extra
from enmhw.importers.draft import Draft
from enmhw.importers.operators import MOVES, Array, operators
from enmhw.importers.symbols import MAX_NEURONS, Builder, Choice, Inexpressible, Ranked
from enmhw.reference import Floats
from enmhw.sim.csv_task import label_of

onnx = extra("onnx", "reading an ONNX file")
Evaluator = extra("onnx.reference", "reading an ONNX file").ReferenceEvaluator

MAX_NUMBERS, MAX_INPUTS = 16_000_000, 4096
_SHAPES = ("Shape", "Size")
_NOISE = ("RandomNormal", "RandomNormalLike")
_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
_CONTROL = ("If", "Loop", "Scan")


def read_onnx(path: Path, take: Sequence[str], argmax: bool) -> Draft:
    """`take` names the graph's outputs to keep, by default the first. `argmax` joins scores into a choice."""
    data = files.read_bytes(path)
    try:
        with _library("not a readable ONNX file"):
            model = onnx.load_from_string(data)
            _check_sizes(model)
            onnx.load_external_data_for_model(model, str(path.parent))
        with _library("the model is damaged"):
            return _Reader(model, take).draft(argmax)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _check_sizes(model: Any) -> None:
    """A small file can ask for a huge tensor, or keep one in another file."""
    graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    shapes = [tensor.dims for tensor in graph.initializer]
    for value in (*graph.value_info, *graph.output):
        shapes.append([axis.dim_value or 1 for axis in value.type.tensor_type.shape.dim])
    if sum(abs(math.prod(shape)) for shape in shapes) > MAX_NUMBERS:
        raise InputError(f"the model's tensors hold more than the limit of {MAX_NUMBERS:,} numbers")


class _Reader:
    def __init__(self, model: Any, take: Sequence[str]) -> None:
        self.model, graph = model, model.graph
        self.offered = [output.name for output in graph.output]
        constants = {tensor.name for tensor in graph.initializer}
        inputs = [given for given in graph.input if given.name not in constants]
        if not self.offered or not inputs:
            raise InputError("not an ONNX model with inputs and outputs")
        for name in take:
            check_choice("output", name, self.offered)
        self.taken = list(take) or self.offered[:1]
        self.inputs = {given.name: _blank(given) for given in inputs}
        self.count = sum(blank.size for blank in self.inputs.values())
        if self.count > MAX_INPUTS:
            raise InputError(f"the model has {self.count:,} inputs, more than the limit of {MAX_INPUTS:,}")
        self.notes: list[str] = []
        self.labels: list[str] | None = None
        self.net = Builder(self.count)
        self.operators = operators(self.net)

    def draft(self, argmax: bool) -> Draft:
        needed = self._behind(self.taken, lambda _: False)
        samples = self._silence_noise(needed)
        # These cannot be tried first: a loop need not end, and ONNX has no code for others' operators.
        self._refuse([node for node in needed if node.op_type in _CONTROL or node.domain not in _DOMAINS])
        with _library("ONNX cannot run the model"), np.errstate(all="ignore"):
            self.evaluator = self._evaluator(
                needed, list(self.model.graph.initializer), self.inputs, self.taken
            )
            values = self.evaluator.run(None, self.inputs, intermediate=True)
        nodes = self._on_signals(needed, values)
        self._refuse(nodes)
        if any(np.size(values[name]) > MAX_NEURONS for node in nodes for name in node.output):
            raise InputError(f"a layer is wider than the limit of {MAX_NEURONS:,} neurons")
        values |= self._fed(self.net.inputs)
        for node in nodes:
            values.update(
                zip(node.output, self._run(node, [values[name] for name in node.input]), strict=False)
            )

        results = [value for name in self.taken for value in values[name].ravel().tolist()]
        joined = argmax and len(results) > 1 and not any(isinstance(value, Choice) for value in results)
        if joined:
            with _blamed("--argmax"):
                results = [self.net.choice(results)]
        if any(isinstance(value, Ranked) for value in results):
            raise InputError(
                "it ends in Softmax, which a network cannot compute. --argmax takes the likeliest option."
            )
        with _blamed("an output"):
            network = self.net.network(results)
        if dropped := [name for name in self.offered if name not in self.taken]:
            kept = ", ".join(map(quoted, self.taken))
            self.notes.append(
                f"kept the output {kept}, and dropped {', '.join(map(quoted, dropped))} (see --take)"
            )
        if samples:
            self.notes.append("the model draws its action at random: took the likeliest one")
        return Draft(network, self.notes, self.labels, lambda rows: self._answers(rows, joined))

    def _behind(self, names: Sequence[str], stops: Callable[[Any], bool]) -> list[Any]:
        """The nodes that these values come from, in order."""
        wanted, found = set(names), []
        for node in reversed(self.model.graph.node):
            if wanted.intersection(node.output) and not stops(node):
                wanted.update(node.input)
                found.append(node)
        return found[::-1]

    def _silence_noise(self, nodes: list[Any]) -> bool:
        """Make each random draw its likeliest value, and say whether there was any."""
        draws = [node for node in nodes if node.op_type in (*_NOISE, "Multinomial")]
        for node in draws:
            kept = [a for a in node.attribute if a.name != "scale" and node.op_type in _NOISE]
            change = ("scale", 0.0) if node.op_type in _NOISE else ("axis", 1)
            node.op_type = node.op_type.replace("Multinomial", "ArgMax")
            del node.attribute[:]
            node.attribute.extend([*kept, onnx.helper.make_attribute(*change)])
        return bool(draws)

    def _on_signals(self, nodes: list[Any], values: dict[str, Array]) -> list[Any]:
        """Those whose values vary with the inputs, and reach an output. ONNX itself computes the rest."""
        varying = set(self.inputs)
        for node in nodes:
            fixed = [name for name in node.input if name not in varying]
            erased = node.op_type == "Mul" and any(not values[name].any() for name in fixed)
            if len(fixed) < len(node.input) and not erased and node.op_type not in (*_SHAPES, *_NOISE):
                varying.update(filter(None, node.output))
        return self._behind(self.taken, lambda node: not varying.intersection(node.output))

    def _refuse(self, nodes: list[Any]) -> None:
        """Name all of these operators that no network can follow."""
        known = self.operators.keys() | MOVES
        if names := {n.op_type: None for n in nodes if n.domain not in _DOMAINS or n.op_type not in known}:
            raise InputError(
                f"enmhw cannot take the operator{'s' * (len(names) > 1)} {', '.join(map(str, names))}"
            )

    def _run(self, node: Any, operands: list[Any]) -> Sequence[Array]:
        with _blamed(f"the operator {node.op_type}"), np.errstate(all="ignore"):
            if node.op_type in MOVES:
                return self._move(node, operands)
            attributes = _attributes(node)
            if labels := attributes.get("classlabels_strings") or attributes.get("classlabels_ints"):
                self.labels = [label.decode() if isinstance(label, bytes) else str(label) for label in labels]
            exact = [a.astype(np.float64) if a is not None and a.dtype.kind == "f" else a for a in operands]
            result = self.operators[node.op_type](*exact, **attributes)
            return result if isinstance(result, tuple) else [np.asarray(result, object)]

    def _move(self, node: Any, operands: list[Any]) -> Sequence[Array]:
        """Run the real operator on each element's number, to see where it goes."""
        if node.op_type in ("ArrayFeatureExtractor", "Gather") and operands[1].dtype == object:
            if operands[0].ndim != 1 or not all(isinstance(index, Choice) for index in operands[1].ravel()):
                raise Inexpressible("it looks values up by a signal")
            self.labels = list(map(label_of, operands[0].tolist()))
            return [operands[1]]
        elements: list[Any] = []
        feed = dict(zip(node.input, operands, strict=True))
        for name in dict.fromkeys(node.input if MOVES[node.op_type] else node.input[:1]):
            elements += feed[name].ravel().tolist()
            feed[name] = np.arange(len(elements) - feed[name].size, len(elements)).reshape(feed[name].shape)
        moved = self._evaluator([node], [], feed, node.output).run(None, feed)
        return [np.asarray(np.array(elements, object)[places], object) for places in moved]

    def _evaluator(self, nodes: list[Any], constants: list[Any], inputs: Any, outputs: Sequence[str]) -> Any:
        ends = ([onnx.ValueInfoProto(name=name) for name in names if name] for names in (inputs, outputs))
        graph = onnx.helper.make_graph(nodes, "part", *ends, constants)
        return Evaluator(graph, opsets={opset.domain: opset.version for opset in self.model.opset_import})

    def _fed(self, row: Array) -> dict[str, Array]:
        parts = np.split(row, np.cumsum([blank.size for blank in self.inputs.values()])[:-1])
        return {
            name: part.reshape(blank.shape).astype(object if part.dtype == object else blank.dtype)
            for (name, blank), part in zip(self.inputs.items(), parts, strict=True)
        }

    def _answers(self, rows: Floats, joined: bool) -> Floats:
        """By ONNX's reference implementation, with labels as their indices."""
        with np.errstate(all="ignore"), _library("ONNX cannot run the model"):
            found = [
                np.hstack([part.ravel() for part in self.evaluator.run(None, self._fed(row))]) for row in rows
            ]
        if self.labels:
            return np.array(
                [[self.labels.index(label_of(value)) for value in row.tolist()] for row in found], float
            )
        return np.asarray(np.argmax(found, axis=1, keepdims=True) if joined else found, np.float64)


def _blank(given: Any) -> Array:
    """Zeros for one example. The first of several axes is the batch."""
    tensor = given.type.tensor_type
    shape = [axis.dim_value for axis in tensor.shape.dim]
    if len(shape) > 1 or shape == [0]:
        shape[0] = shape[0] or 1
    if (
        tensor.elem_type not in (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE)
        or not 0 < math.prod(shape) < 2**20
    ):
        raise InputError(f"the input {quoted(given.name)} is not a vector of floats with a fixed size")
    if len(shape) > 1 and shape[0] > 1:
        raise InputError(f"the model is fixed to batches of {shape[0]}: export it with an example of one row")
    return np.zeros(shape, onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type))


def _attributes(node: Any) -> dict[str, Any]:
    return {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}


@contextlib.contextmanager
def _blamed(part: str) -> Iterator[None]:
    try:
        yield
    except Inexpressible as error:
        raise InputError(f"enmhw cannot take {part} here: {error}") from None
    except (TypeError, AttributeError):  # arithmetic that symbols do not define
        raise InputError(f"enmhw cannot take {part} here: its result is not a weighted sum") from None


@contextlib.contextmanager
def _library(problem: str) -> Iterator[None]:
    """ONNX and protobuf raise many kinds of exception for a damaged model."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{problem}: {str(error).partition(chr(10))[0][:200]}") from None
