"""From a float `Network` to integer operations. Every arithmetic decision is made here, once."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from enmhw.codegen import curves, logic, passes
from enmhw.codegen.bounds import Bounds, Interval
from enmhw.codegen.builder import Builder
from enmhw.codegen.ops import Argmax, Logic, Read, Sum, Test
from enmhw.codegen.program import Goal, Program, check_ports
from enmhw.codegen.signals import Affine, Grid, Signal, Total, add_sum, add_window, fitting_shift
from enmhw.codegen.thresholds import integer_rule
from enmhw.network import STEP_DEAD_ZONE, Network, Neuron, Output, Port
from enmhw.precision import Precision

# Beyond these sums an activation stands still, even in float64, and so ties with its equals.
_FLAT_BEYOND = {
    "identity": Interval(-math.inf, math.inf),
    "relu": Interval(0, math.inf),
    "clamped": Interval(-1, 1),
    "tanh": Interval(-19, 19),
    "sigmoid": Interval(-38, 37),
}
# A total that fits in three bytes is far cheaper on an 8-bit chip. Its offset needs a little room.
_THREE_BYTES = 0.98 * 2**24


class Noise(NamedTuple):
    """The variance that rounding adds to a neuron's sum, and to its value. It guides the search."""

    sum: float
    value: float


def lower(network: Network, precision: Precision, optimize: Goal = "speed") -> Program:
    """The optimised program of a network."""
    return optimized(Lowering(network, precision, optimize).program())


def optimized(program: Program) -> Program:
    """Every pass, in the order in which each opens the way for the next."""
    program = passes.drop_dead(passes.fold(passes.drop_clamps(program)))
    program = logic.pack_bits(passes.drop_dead(passes.fold(logic.to_logic(program))))
    if program.optimize == "speed":
        program = passes.drop_dead(passes.pad_tables(passes.share_tables(program)))
    return passes.drop_dead(passes.narrow_sums(passes.share_tables(program)))


class Lowering:
    """Adds a network to a builder. Code around it passes its own, with the operations that feed it."""

    def __init__(
        self,
        network: Network,
        precision: Precision,
        optimize: Goal = "speed",
        *,
        bounds: Bounds | None = None,
        builder: Builder | None = None,
        feeds: Sequence[int] | None = None,
    ) -> None:
        check_ports(network.inputs)
        check_ports([output.port for output in network.outputs])
        self.bounds = bounds or Bounds(network.pruned())
        self.network, self.precision, self.optimize = self.bounds.network, precision, optimize
        self.builder, self._feeds = builder or Builder(network.inputs), feeds
        self._inputs = {port.name: index for index, port in enumerate(network.inputs)}
        self._neurons = {neuron.name: neuron for neuron in self.network.neurons}
        self._read_by_neurons = {synapse.source for synapse in self.network.synapses}
        self.curves = {n.name: self._curve(n) for n in self.network.neurons if n.activation in curves.STRETCH}
        self._read: dict[tuple[str, bool], Signal] = {}
        self.forms: dict[str, Affine] = {}
        self.noise: dict[str, Noise] = {}
        self.signals: dict[str, Signal] = {}
        #: What is stored of an input or neuron, by its name and whether it is an input's every bit.
        self.recalled: dict[tuple[str, bool], Signal] = {}
        #: Proven for one step from equal states: each output's error as a share of its range.
        self.errors: list[float] = []

        for neuron in self.network.order:
            self.signals[neuron.name] = self._neuron(neuron)
        #: The operation that gives each raw output.
        self.results = [self._argmax(o) if o.argmax else self._output(o) for o in network.outputs]
        for (name, whole), signal in self.recalled.items():
            self.builder.store(signal.x, self._now(name, whole).x)

    def program(self) -> Program:
        """As lowered, before any pass."""
        network = self.network
        details = {"task": network.task, "task_settings": network.task_settings, "period": network.period}
        ports = [output.port for output in network.outputs]
        return self.builder.finish(ports, self.results, optimize=self.optimize, **details)

    @property
    def is_exact(self) -> bool:
        """Proven: no output ever differs from the float network's, since no state does either."""
        return not any(self.errors) and not any(self._now(*key).error for key in self.recalled)

    def _bits(self, name: str) -> int:
        return self.precision.bits.get(name, 8)

    @cached_property
    def _byte_steps(self) -> int:
        """If the outputs are about a byte wide, neurons count in their steps and need no conversion."""
        spans = {output.port.raw[1] - output.port.raw[0] for output in self.network.outputs}
        return max((span for span in spans if 192 <= span <= 255), default=254)

    def _steps(self, name: str) -> int:
        return self._byte_steps << self._bits(name) - 8

    def _curve(self, neuron: Neuron) -> curves.Curve:
        sums, steps = self.bounds.sums[neuron.name], self._steps(neuron.name)
        return curves.choose(neuron.activation, sums, steps, self.precision.gain, self.optimize == "size")

    def _grid(self, name: str, whole: bool = False) -> Grid:
        """Known before the value is computed, as loops need."""
        if name in self._inputs:
            return _input_grid(self.network.inputs[self._inputs[name]], 30 if whole else self._bits(name))[0]
        neuron, values = self._neurons[name], self.bounds.values[name]
        grid = Grid.over(values, self._steps(name))
        if not grid.span:
            return grid
        if neuron.activation == "step":
            return Grid(0, 1, values.high, 0.0, 0)
        if name in self.curves:
            return self.curves[name].grid
        readers = [output for output in self.network.outputs if name in output.sources]
        if name not in self._read_by_neurons and not any(output.argmax for output in readers):
            ends = [end for output in readers for end in output.port.value]
            grid = Grid.over(values.clipped(min(ends), max(ends)), self._steps(name))
        return replace(grid, typical=grid.nearest(0)) if neuron.activation == "relu" else grid

    def _now(self, name: str, whole: bool = False) -> Signal:
        if name not in self._inputs:
            return self.signals[name]
        if (name, whole) not in self._read:
            self._read[name, whole] = self._input(name, whole)
        return self._read[name, whole]

    def _input(self, name: str, whole: bool) -> Signal:
        index = self._inputs[name]
        port = self.network.inputs[index]
        x = self.builder.add(Read(index, name=f"raw_{name}")) if self._feeds is None else self._feeds[index]
        grid, shift = _input_grid(port, 30 if whole else self._bits(name))
        if (grid.low, grid.high) != port.raw:
            x = self.builder.add(Sum(((1, x),), -port.raw[0], shift, name=f"in_{name}"))
        if not whole:
            self.noise[name] = Noise(0, grid.scale**2 / 8 if shift else 0)
        return Signal(x, grid, grid.scale if shift else 0)

    def _before(self, name: str, whole: bool) -> list[Signal]:
        """Signals that add up to the last step's value, which is 0 on the first."""
        grid = self._grid(name, whole)
        key = (name, whole and grid != self._grid(name))
        initial = grid.nearest(0)
        if key not in self.recalled:
            self.recalled[key] = Signal(self.builder.remember(name, grid.low, grid.high, initial), grid)
        signal, missed = self.recalled[key], grid.real(initial)
        if abs(missed) <= 1e-15 * abs(grid.offset):
            return [signal]
        # No integer stands for 0, so a flag says whether there was a last step.
        return [signal, Signal(self._started, Grid(0, 1, missed, -missed, 1))]

    @cached_property
    def _started(self) -> int:
        flag = self.builder.remember("started", 0, 1, 0)
        self.builder.store(flag, self.builder.add(Sum(bias=1, name="one")))
        return flag

    def _form(self, neuron: Neuron, whole: bool = False) -> Affine:
        terms = [
            (synapse.weight, signal)
            for synapse in self.network.incoming[neuron.name]
            for signal in (
                self._before(synapse.source, whole) if synapse.delay else [self._now(synapse.source, whole)]
            )
        ]
        return Affine(terms, neuron.bias)

    def _total(self, form: Affine, unit: float, bits: int, name: str, align: int = 0) -> Total:
        """Where they can, weights have one byte of fraction, since bytes shift for free."""
        spans, refine_from = [signal.grid.span for _, signal in form.terms], math.inf
        if bits > 12 or max(spans, default=0) >= 2**12:
            wanted, refine_from = 16 if bits < 16 else 24, 0 if bits > 12 else math.inf
        elif bits > 8:
            wanted = 8  # its unit is already finer than its value
        elif max(spans, default=0) > 255:
            is_output = name not in self._neurons  # whose one weight is cheap to refine
            wanted = _mixed_shift(form, unit, is_output or name in self.precision.refined)
        else:
            wanted, refine_from = 8, 0 if name in self.precision.refined else 256
        shift = fitting_shift(form.reach / unit, wanted)
        return add_sum(
            self.builder, form, unit * 2 ** max(0, -shift), max(0, shift), name, align, refine_from
        )

    def _unshifted(self, form: Affine, unit: float, name: str) -> Total:
        """A sum that is only compared, and so keeps all its bits.

        It errs least where its sources are 0, so that a step stays silent there and choices tie, as in float.
        """
        terms = [(w, s._replace(grid=replace(s.grid, typical=s.grid.nearest(0)))) for w, s in form.terms]
        refine_from = 2 if self._bits(name) > 12 else math.inf
        return add_sum(self.builder, Affine(terms, form.bias), unit, 0, name, refine_from=refine_from)

    def _neuron(self, neuron: Neuron) -> Signal:
        name, grid = neuron.name, self._grid(neuron.name)
        if not grid.span:
            return Signal(self.builder.add(Sum(name=f"n_{name}")), grid)
        if neuron.activation == "step":
            return self._exact_step(neuron, grid) or self._rounded_step(neuron, grid)
        form = self.forms[name] = self._form(neuron)
        curve = self.curves.get(name)
        start, unit, steps = (
            (curve.start, curve.unit, curve.steps) if curve else (grid.offset, grid.scale, grid.high)
        )
        form = form._replace(bias=form.bias - start)
        total = self._total(form, unit, self._bits(name), name, curve.shift if curve else 0)
        x, zero = add_window(self.builder, total, unit, steps, f"cut_{name}")
        if curve:
            x = self.builder.lookup(x, curve.table, zero >> curve.shift, curve.shift, f"n_{name}")
        else:
            x = self.builder.offset(x, -zero, f"n_{name}")
        error = curve.slope * total.error + curve.error if curve else total.error
        self.noise[name] = Noise(total.variance, curve.error**2 / 3 if curve else 0)
        if neuron.limit is not None or not curve:
            values = self.bounds.values[name]
            x = self.builder.clamp(x, grid.nearest(values.low), grid.nearest(values.high), f"n_{name}")
            error += grid.scale / 2
        return Signal(x, grid, min(error, grid.scale * (grid.span + 1)))

    def _exact_step(self, neuron: Neuron, grid: Grid) -> Signal | None:
        sources = [synapse.source for synapse in self.network.incoming[neuron.name]]
        if not all(name in self._inputs or self._grid(name).span <= 1 for name in sources):
            return None
        form = self._form(neuron, whole=True)
        signals = [signal for _, signal in form.terms]
        rule = integer_rule(
            tuple(weight * signal.grid.scale for weight, signal in form.terms),
            tuple(signal.grid.span for signal in signals),
            STEP_DEAD_ZONE - math.fsum([form.bias, *(w * s.grid.real(s.grid.low) for w, s in form.terms)]),
        )
        if rule is None:
            return None
        name = f"sum_{neuron.name}"
        counts = [self.builder.offset(signal.x, -signal.grid.low, name) for signal in signals]
        terms = tuple((weight, x) for weight, x in zip(rule[0], counts, strict=True) if weight)
        x = self._above(self.builder.add(Sum(terms, name=name)), rule[1], neuron.name)
        return Signal(x, grid, grid.scale if any(signal.error for signal in signals) else 0)

    def _rounded_step(self, neuron: Neuron, grid: Grid) -> Signal:
        form = self._form(neuron)
        discrete = all(signal.grid.span <= 16 for _, signal in form.terms)
        narrow = self._bits(neuron.name) == 8 and form.is_narrow and not discrete
        unit = (form.reach or 1) / (2**15 if narrow else 2**27)
        total = self._unshifted(form._replace(bias=form.bias - STEP_DEAD_ZONE), unit, neuron.name)
        self.noise[neuron.name] = Noise(total.variance, 0)
        return Signal(self._above(total.x, total.zero, neuron.name), grid, grid.scale)

    def _above(self, x: int, threshold: int, name: str) -> int:
        low, high = self.builder.ranges[x]
        return self.builder.add(
            Logic(((Test(x, ">", min(max(threshold, low - 1), high)),),), name=f"n_{name}")
        )

    def _output(self, output: Output) -> int:
        (low, high), values, name = output.port.raw, Interval(*output.port.value), f"out_{output.name}"
        signal, unit = self._now(output.sources[0]), values.span / (high - low)
        form = Affine([(1.0, signal)], -values.low)
        # A byte of fraction serves a byte-wide output, unless rounding to a few levels magnifies it.
        total = self._total(form, unit, 8 if 128 <= high - low < 256 or signal.grid.span == 1 else 16, name)
        x, zero = add_window(self.builder, total, unit, high - low, name)
        # Two numbers that are `error` apart round to integers that are at most its ceiling apart.
        exact = not signal.error and _maps_to_integers(signal.grid, values.low, unit, total)
        self.errors.append(0 if exact else min(1, math.ceil(total.error / unit - 0.5) / (high - low)))
        return self.builder.offset(self.builder.offset(x, -zero, name), low, name)

    def _argmax(self, output: Output) -> int:
        """Neurons with one activation are ranked by their sums, which are finer than their values."""
        neurons = [self._neurons.get(name) for name in output.argmax]
        kinds = {(n.activation, n.limit) if n else ("step", None) for n in neurons}
        activation, limit = kinds.pop()
        by_value = bool(kinds) or activation == "step" or limit is not None
        if by_value:
            forms = [Affine([(1.0, self._now(name))], 0.0) for name in output.argmax]
        else:
            forms = [self._form(neuron) for neuron in neurons if neuron]
        reach = max(
            form.reach + abs(form.bias + sum(w * s.grid.offset for w, s in form.terms)) for form in forms
        )
        narrow = all(form.is_narrow for form in forms) and max(map(self._bits, output.argmax)) == 8
        unit, choices = (reach or 1) / (2**14 if narrow else 2**27), []
        flat = self._short_of_saturation(output.argmax, unit) if by_value else _FLAT_BEYOND[activation]
        ends = [round(end / unit) for end in flat.clipped(-2 * reach, 2 * reach)]
        for name, form in zip(output.argmax, forms, strict=True):
            total = self._unshifted(form, unit, name)
            x = self.builder.offset(total.x, -total.zero, f"sum_{name}")
            choices.append(self.builder.clamp(x, ends[0], ends[1], f"cut_{name}"))
        self.errors.append(float(len(choices) > 1))
        return self.builder.add(Argmax(tuple(choices), name=f"out_{output.name}"))

    def _short_of_saturation(self, names: Sequence[str], unit: float) -> Interval:
        """Values that saturate at one level tie in float. Clamped a rounding short of it, they still do."""
        grids, values = map(self._grid, names), [self.bounds.values[name] for name in names]
        margin = max(grid.scale * (grid.span >= 128) + unit * (grid.span / 4 + 1) for grid in grids)
        low, high = min(value.low for value in values), max(value.high for value in values)
        return Interval(low + margin, high - margin) if high - low > 4 * margin else _FLAT_BEYOND["identity"]


def _mixed_shift(form: Affine, unit: float, refined: bool) -> int:
    """For a byte that is a sum of wider values. Weights that just fill one byte need the fewest products."""
    width = max(signal.grid.span for _, signal in form.terms).bit_length()
    largest = max(abs(weight * signal.grid.scale) for weight, signal in form.terms) / unit
    wanted = max(width + (2 if refined else -2), fitting_shift(largest * 2**8, 16, room=255 * 2**8))
    return max(8, fitting_shift(form.reach / unit, wanted, _THREE_BYTES))


def _input_grid(port: Port, bits: int) -> tuple[Grid, int]:
    """An input without its lowest bits, and how many those are. Both ends of its range stay exact."""
    (low, high), values = port.raw, Interval(*port.value)
    shift = max(0, (high - low).bit_length() - bits)
    if shift or not (low >= -128 and high < 128):
        low, high = 0, (high - low) >> shift
    scale = values.span / (high - low)
    return Grid(low, high, scale, values.low - low * scale, (low + high) // 2), shift


def _maps_to_integers(grid: Grid, start: float, unit: float, total: Total) -> bool:
    """Whether every point of the grid is a whole number of units from `start`."""
    ends = ((grid.real(end) - start) / unit for end in (grid.low, grid.low + 1))
    return total.unit == unit and all(abs(end - round(end)) * max(grid.span, 1) < 1e-6 for end in ends)
