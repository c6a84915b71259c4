"""Sequences that expose the smallest faults. Later rounding hides these on nearly every step."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from enmhw.codegen import Interpreter, Program
from enmhw.codegen.ops import Sum
from enmhw.errors import InputError
from enmhw.progress import status
from enmhw.targets.layout import Integers
from enmhw.targets.vectors import Vector, fresh

_LENGTH = 6
_WORK = 60_000  # operands that the search may read, for each step of the verification
_SUSPECT_WORK = 10_000  # what making and calling a suspect costs, counted in its steps
_FEWEST, _MOST = 256, 8192  # sequences in a round


def witnesses(program: Program, steps: int, rng: np.random.Generator) -> list[Vector]:
    """For each program that is off by one in a weight or a starting state, a sequence that tells it apart."""
    length, count = _LENGTH if program.state else 1, _FEWEST
    budget = steps * _WORK // sum(len(op.operands) + 1 for op in program.ops)
    suspects = [Interpreter(each) for each in _off_by_one(program, budget // _SUSPECT_WORK // 4, rng)]
    original, found = Interpreter(program), []
    while suspects and (budget := budget - (len(suspects) + 2) * (length * count + _SUSPECT_WORK)) > 0:
        status(f"steering vectors: {len(suspects):,} small faults to expose")
        inputs = fresh(program, length, count, rng)
        right, hidden = _results(original, inputs), []
        for suspect in suspects:
            places = np.argwhere((_results(suspect, inputs) != right).any(axis=1))
            if len(places):
                last, sequence = places[0]
                found.append(Vector("steered", inputs[: last + 1, :, sequence].copy()))
            else:
                hidden.append(suspect)
        suspects, count = hidden, min(4 * count, _MOST)
    return found


def _results(interpreter: Interpreter, inputs: Integers) -> Integers:
    interpreter.reset(inputs.shape[2])
    results = np.array([np.concatenate([interpreter.step(step), interpreter.state]) for step in inputs])
    interpreter.reset(1)  # frees its memory
    return results


def _off_by_one(program: Program, most: int, rng: np.random.Generator) -> Iterator[Program]:
    """A fault that breaks a proven range is left out, since only a sound program can be interpreted."""
    # A wrong weight is a gross fault, unless its sum, or one that this is a part of, shifts bits out.
    sums = {index: op for index, op in enumerate(program.ops) if isinstance(op, Sum)}
    parts = {x for op in sums.values() if op.shift for x in op.operands}
    fine = ((index, op) for index, op in sums.items() if op.shift or index in parts)
    weights = [(index, op, term) for index, op in fine for term in range(len(op.terms))]
    for nudge in (1, -1):
        for index in rng.permutation(len(program.state))[: most // 4]:
            state = list(program.state)
            state[index] = replace(state[index], initial=state[index].initial + nudge)
            with contextlib.suppress(InputError):
                yield replace(program, state=tuple(state))
        for index, op, term in (weights[pick] for pick in rng.permutation(len(weights))[: most // 2]):
            terms = tuple((weight + nudge * (at == term), x) for at, (weight, x) in enumerate(op.terms))
            ops = (*program.ops[:index], replace(op, terms=terms), *program.ops[index + 1 :])
            with contextlib.suppress(InputError):
                yield replace(program, ops=ops)
