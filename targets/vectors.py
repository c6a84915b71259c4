"""The input sequences of the open loop: a broad spread, then sequences steered to whatever that missed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enmhw.codegen import KINDS, Program, sequences
from enmhw.progress import status
from enmhw.targets.coverage import TABLES, Goals
from enmhw.targets.layout import Integers

_PER_KIND = 8  # sequences
#: Later rounding can hide a fault at one visit, so each goal gets several.
_VISITS = 12
_STEERED_LENGTH, _FILLER_LENGTH = 10, 16
_ROUNDS = 24
_CELLS = 2**21  # values that one round of steering may hold
_OPERANDS = 2**21  # that all its rounds together may read, a step at a time


@dataclass(frozen=True)
class Vector:
    """Inputs as [step, input], played from a reset."""

    kind: str
    inputs: Integers


def spread(program: Program, steps: int, rng: np.random.Generator) -> list[Vector]:
    """At least `steps` steps, shared among the kinds of sequence."""
    length = -(-max(steps, 1) // ((len(KINDS) + 2) * _PER_KIND))
    # Extremes can crash faulty firmware, and a value that differs says more than a crash. So they wait.
    in_order = sorted(KINDS, key=lambda kind: kind == "boundary")
    kinds = {kind: sequences(kind, program.inputs, length, _PER_KIND, rng) for kind in in_order}
    # Extremes that stay drive slow state to its limits. Without state, they would only repeat.
    hold = -(-length // 2) if program.state else 1
    kinds["saturating"] = sequences("boundary", program.inputs, length, _PER_KIND, rng).repeat(hold, 0)[
        :length
    ]
    kinds["out-of-range"] = _beyond(program, length, rng)
    return [Vector(kind, batch[..., column]) for kind, batch in kinds.items() for column in range(_PER_KIND)]


def filler(program: Program, steps: int, rng: np.random.Generator) -> list[Vector]:
    """At least `steps` steps that seldom repeat, since what steering leaves over is best spent on variety."""
    count = -(-steps // _FILLER_LENGTH)
    batch = sequences("random", program.inputs, -(-steps // count), count, rng)
    return [Vector("random", batch[..., column]) for column in range(count)]


def _ends(program: Program) -> tuple[Integers, Integers]:
    """Each input's raw range, as two columns."""
    low, high = np.array([port.raw for port in program.inputs], np.int64).reshape(-1, 2).T[..., np.newaxis]
    return low, high


def _beyond(program: Program, length: int, rng: np.random.Generator) -> Integers:
    """Ordinary rows in which some inputs are just outside their range, or anywhere in their C type."""
    inside = sequences("random", program.inputs, length, _PER_KIND, rng)
    (low, high), kind = _ends(program), program.input_type
    anywhere = rng.integers(kind.low, kind.high, inside.shape, endpoint=True)
    choices: list[Any] = [low - 1, high + 1, kind.low, kind.high, anywhere, *[inside] * 5]
    chosen: Integers = np.choose(rng.integers(len(choices), size=inside.shape), choices)
    return chosen.clip(kind.low, kind.high)


def steer(program: Program, goals: Goals, steps: int, rng: np.random.Generator) -> list[Vector]:
    """About `steps` steps towards the goals that have had too few visits.

    Each round keeps the sequences that came nearest to each goal, and varies them for the next.
    """
    if not program.inputs:
        return []
    length = _STEERED_LENGTH if program.state else 1
    count = int(np.clip(_CELLS // (length * goals.width), 16, 4096))
    operands = sum(len(op.operands) + 4 for op in goals.probed.ops) * length
    visits, found = goals.hits.copy(), list[tuple[int, Integers]]()
    rank = (goals.kinds == TABLES).astype(int)  # entries are so many that they would crowd out the rest
    candidates = fresh(program, length, count, rng)
    for remaining in reversed(range(min(_ROUNDS, 1 + _OPERANDS // operands))):
        wanted = np.flatnonzero(visits < _VISITS)
        if not len(wanted):
            break
        status(f"steering vectors: {len(wanted):,} goals to go")
        step, column, distance = _nearest(goals, wanted, candidates, rng)
        # What is still out of reach at the end may not exist, and then the nearest miss is the boundary.
        keep = (distance == 0) | (remaining == 0)
        found += _openings(candidates, step[keep], column[keep], (rank + 2 * visits)[wanted[keep]])
        visits[wanted[distance == 0]] += 1
        need = 1 / (1 + visits[wanted]) / np.bincount(rank[wanted])[rank[wanted]]
        parents = rng.choice(len(wanted), count, p=need / need.sum())
        varied = _vary(program, candidates[..., column[parents]], step[parents], rng)
        missed = np.flatnonzero(distance)
        elite = candidates[
            ..., np.unique(column[missed[np.argsort(-need[missed], kind="stable")]][: count // 4])
        ]
        newcomers = fresh(program, length, count // 8, rng)
        candidates = np.concatenate([elite, newcomers, varied], axis=2)[..., :count]
    return _within_budget(found, steps)


def _openings(
    candidates: Integers, step: Integers, column: Integers, rank: Integers
) -> list[tuple[int, Integers]]:
    """Each sequence as far as its step. Many goals share one, and it gets the best of their ranks."""
    by_rank = np.argsort(rank, kind="stable")
    _, first = np.unique((column * len(candidates) + step)[by_rank], return_index=True)
    return [(int(rank[i]), candidates[: step[i] + 1, :, column[i]].copy()) for i in by_rank[np.sort(first)]]


def fresh(program: Program, length: int, count: int, rng: np.random.Generator) -> Integers:
    """Sequences of every kind, as [step, input, sequence]."""
    return np.concatenate(
        [sequences(kind, program.inputs, length, -(-count // 4), rng) for kind in KINDS], axis=2
    )


def _nearest(
    goals: Goals, wanted: NDArray[np.intp], candidates: Integers, rng: np.random.Generator
) -> tuple[Integers, Integers, Integers]:
    """For each wanted goal: the step and the sequence that came nearest, and by how much they missed."""
    signals = np.stack(list(goals.watch(candidates)), axis=1).reshape(goals.width, -1)
    places, distances = np.zeros((2, len(goals.hits)), np.int64)
    for signal, group in goals.by_signal(wanted):
        order = np.argsort(signals[signal])
        values, low, high = signals[signal, order], goals.low[group], goals.high[group]
        first, end = np.searchsorted(values, low), np.searchsorted(values, high, "right")
        below, above = values[np.maximum(first - 1, 0)], values[np.minimum(first, len(values) - 1)]
        nearest = np.where(np.abs(low - below) < np.abs(above - high), below, above)
        # Any of the steps that tie will do, and variety among them is what finds faults.
        missed = first == end
        first = np.where(missed, np.searchsorted(values, nearest), first)
        end = np.where(missed, np.searchsorted(values, nearest, "right"), end)
        places[group] = order[rng.integers(first, end)]
        distances[group] = np.maximum(low - nearest, nearest - high) * missed
    step, column = np.divmod(places[wanted], candidates.shape[2])
    return step, column, distances[wanted]


def _vary(program: Program, parents: Integers, step: Integers, rng: np.random.Generator) -> Integers:
    """Nudge a few inputs by anything from one count to their whole range, at and just before `step`."""
    (length, inputs, count), (low, high) = parents.shape, _ends(program)
    reach = (high - low + 1.0) ** rng.random(count)
    nudge = np.rint(rng.normal(size=(inputs, count)) * reach).astype(np.int64)
    nudge *= rng.random((inputs, count)) < (1 / inputs) ** rng.random(count)
    last = step - rng.geometric(0.6, count) + 1
    first = last - rng.geometric(0.5, count) + 1
    steps = np.arange(length).reshape(-1, 1, 1)
    varied: Integers = np.clip(parents + nudge * ((first <= steps) & (steps <= last.clip(0))), low, high)
    return varied


def _within_budget(found: list[tuple[int, Integers]], steps: int) -> list[Vector]:
    """First visits come before second ones, and may overdraw the budget."""
    chosen: dict[bytes, Vector] = {}
    overdraft = 2 * max(steps, 0)
    for rank, inputs in sorted(found, key=lambda entry: entry[0]):
        if len(inputs) <= steps + overdraft * (rank < 2) and (key := inputs.tobytes()) not in chosen:
            chosen[key] = Vector("steered", inputs)
            steps -= len(inputs)
    return list(chosen.values())
