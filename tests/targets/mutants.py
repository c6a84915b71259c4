"""Generated C with one small fault, and whether default verification finds it."""

import random
import re
from dataclasses import dataclass
from unittest import mock

import numpy as np

from enmhw.codegen import KINDS, emit_c, sequences
from enmhw.targets import harness, verification
from tests.targets.chips import CChip
from tests.targets.lines import Line

_LENGTH = 64
#: What each kind of fault changes. The first group is replaced.
_PLACES = {
    "weight": r"\b(\d+)u? \* \(?\w|\w [<>]=? (-?\d+)(?=[ );])(?! \?)|& (0x\w+)\) [!=]=|total, (-?\d+)",
    "shift": r"(?:>>|<<) (\d+)",
    "table entry": r"(?<= )(?<!total, )(\d+),",
    "clamp": r"[<>] (-?\d+)u? \?|[?:] (-?\d+)u?\b(?! [*+-])|if \(x [<>] (\d+)\)",
    "state update": r"state->\w+ = ([^;]+);|\|= (0x\w+);",
}


@dataclass(frozen=True)
class Mutant:
    kind: str
    change: str
    source: str


def mutants(program, per_kind, seed):
    """Numbers move by one, the least that they can. A state is also left as it was, or loses its last bit."""
    source, rng = emit_c(program, harness.NAME)["controller.c"], random.Random(seed)
    code = re.sub(r"/\*.*?\*/|^#.*?$", lambda found: " " * len(found[0]), source, flags=re.S | re.M)
    for kind, pattern in _PLACES.items():
        edits = []
        for found in re.finditer(pattern, code):
            (start, end), old = found.span(found.lastindex), found[found.lastindex]
            if re.fullmatch(r"-?\d+|0x\w+", old):
                options = [str(int(old, 0) + nudge) for nudge in (-1, 1) if nudge > 0 or int(old, 0)]
            else:
                options = [found[0].split(" = ")[0], f"({old}) | 1", f"({old}) & ~1"]
            edits += [(start, end, new) for new in options]
        for start, end, new in rng.sample(edits, min(per_kind, len(edits))):
            line, column = source.count("\n", 0, start) + 1, start - source.rfind("\n", 0, start)
            change = f"{line}:{column}: {source[start:end]} became {new}"
            yield Mutant(kind, change, _guarded(source[:start] + new + source[end:]))


def _guarded(source):
    """A fault may index beyond a table. A chip then reads junk, where this computer would crash."""
    tables = re.findall(r"static const \w+ (\w+)\[", source)
    inside = " || ".join(f"(uintptr_t)&(entry) - (uintptr_t){name} < sizeof {name}" for name in tables)
    guarded, count = re.subn(
        r"\(entry\) \(entry\)$", f"(entry) ({inside} ? (entry) : 0x55)", source, flags=re.M
    )
    assert count or not tables
    return guarded


def wide_search(program, steps, seed):
    """Far more inputs than verification plays, none of them its own, as [sequence, step, input]."""
    rng, kind = np.random.default_rng([seed, 1]), program.input_type
    count = steps // _LENGTH // (len(KINDS) + 2)
    batches = [sequences(name, program.inputs, _LENGTH, count, rng) for name in KINDS]
    extremes, ordinary = batches[:2]
    batches.append(np.where(rng.random(extremes.shape) < rng.random(count), extremes, ordinary))
    beyond = np.clip(extremes + rng.integers(-3, 4, extremes.shape), kind.low, kind.high)
    batches.append(np.where(rng.random(extremes.shape) < 0.5, beyond, ordinary))
    return np.concatenate(
        [batch.transpose(2, 0, 1) for batch in batches], dtype=np.int32, casting="unsafe"
    ).copy()


def judge(program, per_kind, seed, search_steps):
    """Each mutant, whether default verification caught it, and if not, on how many other steps it differs."""
    inputs = wide_search(program, search_steps, seed)
    right = CChip(program).run_alone(inputs)
    # Only to save time: every run would plan the same vectors, and shrinking changes no verdict.
    plan = verification.plan_vectors(program, None, 0, verification.STEPS)
    shortcuts = {"plan_vectors": lambda *_: plan, "shrink": lambda _, difference: difference}
    for mutant in mutants(program, per_kind, seed):
        chip = CChip(program, mutant.source)
        with mock.patch.multiple(verification, **shortcuts):
            verdict = verification.verify(program, Line(chip).device(program))
        assert verdict.outcome in ("passed", "mismatch"), verdict
        missed = int(np.count_nonzero(chip.run_alone(inputs) != right)) if verdict.passed else 0
        yield mutant, not verdict.passed, missed
