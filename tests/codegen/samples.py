"""Seeded random networks and programs, drawn to reach the corners of the compiler."""

import os
from contextlib import suppress
from functools import cache
from random import Random
from typing import NamedTuple

import numpy as np

from enmhw.codegen import KINDS, Interpreter, Program, lower, sequences
from enmhw.codegen.builder import Builder
from enmhw.codegen.lowering import optimized
from enmhw.codegen.ops import Argmax, Clamp, Logic, Read, Sum, Test
from enmhw.codegen.passes import drop_dead, fold
from enmhw.errors import InputError
from enmhw.network import ACTIVATIONS, Network, Neuron, Output, Port, Synapse
from enmhw.precision import WIDTHS, Precision

#: Set ENMHW_TEST_SEED to search other samples than those of CI.
FIRST_SEED = 1000 * int(os.environ.get("ENMHW_TEST_SEED", "0"))

SMALL_RAW = [(0, 1), (-1, 1), (0, 3), (5, 7), (-4, -2)]
RAW = [*SMALL_RAW, (0, 255), (-127, 127), (-128, 127), (0, 1023), (100, 900), (-1000, 1000), (0, 65535)]
RAW += [(-32768, 32767), (-(2**20), 2**22), (2**30 - 300, 2**30 - 1)]
VALUES = [(0, 1), (0, 1), (-1, 1), (-1, 1), (-2.4, 2.4), (3, 7.5), (-100, -20), (-1e-3, 1e-3), (0, 1e4)]
AWKWARD_NAMES = [
    '"',
    "'''",
    "*/",
    "/*",
    "a\nb",
    "\\",
    "??/",
    "int",
    "class",
    "é",
    "e",
    "日本",
    "1",
    " ",
    "{{ 7 }}",
]
AWKWARD_NAMES += [
    "a b",
    "a_b",
    "a__b",
    "a_b_2",
    "state",
    "bits",
    "\0",
    "\r#error",
    "coding: rot13",
    "x" * 300,
    "%s",
]


def seeds(count):
    return range(FIRST_SEED, FIRST_SEED + count)


def random_network(seed, *, activations=ACTIVATIONS, raw=RAW, size=None):
    rng = Random(seed)
    count = size or rng.randint(1, 7)
    inputs = [Port(f"i{n}", rng.choice(raw), rng.choice(VALUES)) for n in range(size or rng.randint(0, 5))]
    kinds = rng.choice([activations, [rng.choice(activations)]])
    neurons = []
    for n in range(count):
        activation = rng.choice(kinds)
        limited = rng.random() < (0.8 if activation in ("relu", "identity") else 0.15)
        limit = rng.choice([0.3, 1, 6, 1000]) if limited else None
        neurons.append(Neuron(f"n{n}", activation, rng.choice([0, rng.gauss(0, 1)]), limit))

    def weight():
        if rng.random() < wild:
            return rng.choice([-1, 1]) * 10 ** rng.uniform(-9, 9)
        return rng.choice([-2, -1, 0.5, 1]) if round_weights else rng.gauss(0, 2)

    wild, round_weights = rng.choice([0, 0, 0.1, 0.5]), rng.random() < 0.2
    density = rng.choice([0.4, 0.9] if size else [0, 0.3, 0.3, 0.5, 0.5, 0.5, 0.9, 0.9])
    names, synapses = [part.name for part in (*inputs, *neurons)], []
    for place, neuron in enumerate(neurons, len(inputs)):
        synapses += [Synapse(name, neuron.name, weight()) for name in names[:place] if rng.random() < density]
        if neuron.limit or neuron.activation not in ("relu", "identity"):
            late = (name for name in names if rng.random() < density / 2)
            synapses += [Synapse(name, neuron.name, weight(), 1) for name in late]
    outputs = [Output("y", names[-1], rng.choice(VALUES[:5]), rng.choice(raw))]
    for n in range(rng.randint(0, 3)):
        if rng.random() < 0.3:
            outputs.append(
                Output(f"y{n}", argmax=tuple(rng.sample(names, rng.randint(1, min(4, len(names))))))
            )
        else:
            outputs.append(Output(f"y{n}", rng.choice(names), rng.choice(VALUES), rng.choice(raw)))
    return Network(tuple(inputs), tuple(neurons), tuple(synapses), tuple(outputs))


def threshold_network(seed):
    return random_network(seed, activations=["step"], raw=SMALL_RAW)


def random_precision(seed, network):
    rng = Random(seed)
    share = rng.choice([0, 0, 0.3, 1])
    return Precision(
        gain=rng.uniform(8, 64),
        bits={name: rng.choice(WIDTHS) for name in network.names if rng.random() < share},
        refined=tuple(name for name in network.names if rng.random() < 0.2),
    )


def named_network(names):
    """A ring of neurons, each with an input and an output. The same arithmetic, whatever they are called."""
    half = len(names) // 2
    inputs, neurons = names[:half], names[half : 2 * half]
    synapses = [Synapse(source, target, 1.5) for source, target in zip(inputs, neurons, strict=True)]
    synapses += [Synapse(neurons[n - 1], neurons[n], -0.8, 1) for n in range(half)]
    return Network(
        tuple(Port(name, (0, 1023), (0, 1)) for name in inputs),
        tuple(Neuron(name, ACTIVATIONS[n % 3], -0.5) for n, name in enumerate(neurons)),
        tuple(synapses),
        tuple(Output(name, name, (-1, 1), (-100, 100)) for name in neurons),
        task="".join(names),
    )


def random_program(seed):
    """Any program that can be proven, since a program.json need not come from a network."""
    rng = Random(seed)

    def number():
        return rng.choice([-1, 1, 1]) * rng.randrange(2 ** rng.choice([1, 2, 4, 8, 8, 15, 16, 17, 24]) + 1)

    def operand():
        return max(rng.randrange(len(builder.ops)), rng.randrange(len(builder.ops)))

    def near(x):
        return rng.randint(builder.ranges[x].low - 1, builder.ranges[x].high + 1)

    def add_sum():
        terms = tuple((number(), operand()) for _ in range(rng.choice([0, 1, 1, 2, 3, 7])))
        shift = rng.choice([0, 0, 2, 8, 16])
        builder.add(Sum(terms, -Sum(terms).total(builder.ranges).low if shift else number(), shift))

    def add_clamp():
        builder.add(Clamp(x := operand(), *sorted([near(x), near(x)])))

    def add_lookup():
        shift, first, size = rng.choice([0, 0, 1, 4, 8, 15]), rng.choice([0, 0, 3]), rng.randint(2, 9)
        table, x = tuple(number() for _ in range(size)), operand()
        x = builder.clamp(x, first << shift, (first + size - 1 - (shift > 0)) << shift, "")
        builder.lookup(x, table, first, shift, "")

    def add_logic():
        def test():
            x, relation = operand(), rng.choice([">", ">", "<=", "<=", "set", "clear"])
            return Test(x, relation, near(x))

        lengths = rng.choices([0, 1, 1, 1, 2, 2, 2, 3], k=rng.choice([0, 1, 1, 2, 3]))
        builder.add(Logic(tuple(tuple(test() for _ in range(length)) for length in lengths)))

    def add_argmax():
        builder.add(Argmax(tuple(operand() for _ in range(rng.randint(1, 4)))))

    builder = Builder([Port(f"i{n}", rng.choice(RAW), (0, 1)) for n in range(rng.randint(1, 4))])
    ends = rng.choices([*RAW, *[(0, 1)] * 8], k=rng.randint(0, 4))
    recalled = [builder.remember(f"s{n}", *pair, rng.randint(*pair)) for n, pair in enumerate(ends)]
    for n in range(len(builder.inputs)):
        builder.add(Read(n))
    for _ in range(rng.choice([10, 25, 40, 170])):
        with suppress(InputError):  # it could overflow
            rng.choice([add_sum, add_sum, add_clamp, add_lookup, add_logic, add_argmax])()
    for x, (low, high) in zip(recalled, ends, strict=True):
        source = operand()
        builder.store(
            x, source if builder.ranges[source].within(low, high) else builder.clamp(source, low, high, "")
        )
    unread = set(range(len(builder.ops))).difference(*(op.operands for op in builder.ops))
    results = [
        builder.clamp(x, -(2**28), 2**28, "") if builder.ranges[x].magnitude > 2**28 else x
        for x in sorted(unread)
    ]
    ports = [
        Port(f"y{n}", (builder.ranges[x].low, builder.ranges[x].high + 1), (0, 1))
        for n, x in enumerate(results)
    ]
    return builder.finish(ports, results, optimize=rng.choice(["speed", "size"]))


def negated_constants():
    """32-bit sums that begin with a small negative number."""
    builder = Builder([Port("x", (-30000, -20000), (0, 1)), Port("y", (5000, 6000), (0, 1))])
    terms = ((-7, builder.add(Read(0))), (99, builder.add(Read(1))))
    results = [builder.add(Sum(terms, bias)) for bias in (0, -599)]
    return builder.finish([Port(name, (0, 2**20), (0, 1)) for name in "ab"], results)


def wide_totals(optimize):
    """Sums that nearly fill three bytes, of flags, bytes and words."""
    rng, highs = Random(FIRST_SEED), (1, 255, 1023, 4095, 65535)
    builder = Builder([Port(f"i{n}", (0, high), (0, 1)) for n, high in enumerate(highs)])
    inputs, results = [builder.add(Read(n)) for n in range(len(highs))], []
    for shift in (8, 8, 8, 9, 10, 12, 16, 23):
        operands = rng.sample(inputs, count := rng.randint(1, len(highs)))
        limits = ((2**24 - 1) // count // highs[x] for x in operands)
        terms = tuple(zip((rng.choice([-n, n, n // 3]) for n in limits), operands, strict=True))
        results.append(builder.add(Sum(terms, 2**24 - 1 - Sum(terms).total(builder.ranges).high, shift)))
    ports = [Port(f"y{n}", (0, 65535), (0, 1)) for n in range(len(results))]
    return builder.finish(ports, results, optimize=optimize)


def rows_for(program, steps=12):
    """[step, input]: every kind of sequence, then anything that the input type can hold."""
    rng, kind = np.random.default_rng(0), program.input_type
    inside = [sequences(name, program.inputs, steps, 1, rng)[..., 0] for name in KINDS]
    ends = [[kind.low, kind.high, port.raw[0] - 1, port.raw[1] + 1] for port in program.inputs]
    beyond = rng.permuted(np.array(ends, np.int64).reshape(-1, 4).T.clip(kind.low, kind.high), axis=0)
    return np.concatenate([*inside, beyond, rng.integers(kind.low, kind.high, (4, len(program.inputs)))])


def trace(program, rows):
    """The interpreter's outputs, then its state, after each step."""
    interpreter = Interpreter(program)
    return [
        [*interpreter.step(row[:, None])[:, 0].tolist(), *interpreter.state[:, 0].tolist()] for row in rows
    ]


class Case(NamedTuple):
    name: str
    program: Program
    rows: np.ndarray
    expected: list


def case(name, program):
    rows = rows_for(program)
    return Case(name, program, rows, trace(program, rows))


@cache
def cases():
    networks = {f"network_{seed}": random_network(seed) for seed in seeds(36)}
    networks |= {f"threshold_{seed}": threshold_network(seed) for seed in seeds(8)}
    networks |= {f"large_{seed}": random_network(seed, size=9 if seed % 2 else 24) for seed in seeds(4)}
    programs = {
        name: lower(network, random_precision(FIRST_SEED + n, network), ("speed", "size")[n % 2])
        for n, (name, network) in enumerate(networks.items())
    }
    # Constants and dead code would only earn warnings about unused variables.
    programs |= {f"program_{seed}": drop_dead(fold(random_program(seed))) for seed in seeds(16)}
    programs |= {f"optimized_{seed}": optimized(random_program(seed)) for seed in seeds(8)}
    programs |= {f"totals_for_{goal}": wide_totals(goal) for goal in ("speed", "size")}
    programs["negated"] = negated_constants()
    programs["awkward"] = lower(named_network(AWKWARD_NAMES), Precision())
    return [case(name, program) for name, program in programs.items()]
