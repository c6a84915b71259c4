"""Finds the cheapest precision whose measured error and fitness are good enough."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from enmhw.codegen.bounds import Bounds
from enmhw.codegen.lowering import Lowering, optimized
from enmhw.codegen.program import Goal, Program
from enmhw.compiler.closed_loop import ClosedLoop
from enmhw.compiler.cost import cost
from enmhw.compiler.ladder import Ladder, finest
from enmhw.compiler.trial import ALLOWED_MISSES, Errors, Trial
from enmhw.errors import CheckError, quoted
from enmhw.network import Network
from enmhw.precision import Precision
from enmhw.progress import status

# The search allows fewer misses than the promise does, so that its choice holds on other sequences too.
_SEARCH_MISSES = 0.003
# Steps, and sequences of each kind: many for the search, and longer ones to confirm its choice.
_SEARCH_SIZE, _FINAL_SIZE = (150, 128), (600, 64)
# Networks with more synapses than this get fewer sequences.
_FULL_TRIAL_SYNAPSES = 600
# Where even the finest precision misses the float network's error bar, chance decides within this many.
_BARS_OF_CHANCE = 3
# Each upgraded signal costs a few measurements to question, so only this many are.
_MOST_TRIMMED = 16


@dataclass(frozen=True)
class Candidate:
    lowering: Lowering

    @cached_property
    def draft(self) -> Program:
        """It gives the same outputs as the program, and is far quicker to make."""
        return self.lowering.program()

    @cached_property
    def program(self) -> Program:
        return optimized(self.draft)

    @cached_property
    def cost(self) -> float:
        return cost(self.draft)


class Judge:
    """Accepts a program whose misses in one trial are within a limit for each kind of sequence."""

    def __init__(self, trial: Trial, misses: float, loop: ClosedLoop | None) -> None:
        self.trial, self._loop = trial, loop
        self._limits = dict.fromkeys(trial.kinds, misses)
        self._one_step_limit: float | None = None
        self._bars = 1
        #: The kinds on which even the finest precision drifts away from the float network.
        self.amplified: tuple[str, ...] = ()
        #: Those of the program that was accepted last.
        self.errors: dict[str, Errors] = {}

    def accepts(self, candidate: Candidate) -> bool:
        limit = self._one_step_limit
        if limit is not None and self.trial.one_step(candidate.lowering)[0].misses > limit:
            return False
        errors = self.trial.measure(candidate.draft, self._limits)
        if errors is None:
            return False
        if not self._keeps_fitness(candidate):
            return False
        self.errors = errors
        return True

    def ask_no_more_than(self, best: Candidate) -> bool:
        """Lower the limits to what the finest precision achieves, and say whether any changed."""
        errors = self.trial.measure(best.draft)
        assert errors is not None
        self.amplified = tuple(kind for kind, found in errors.items() if found.misses > ALLOWED_MISSES)
        if self.amplified:
            one_step, culprit = self.trial.one_step(best.lowering)
            worst = one_step if best.draft.state else max(errors.values(), key=lambda found: found.misses)
            if worst.misses > ALLOWED_MISSES:
                raise CheckError(
                    f"no precision meets the tolerance of {100 * self.trial.tolerance:g}%: a single step is "
                    f"further off {worst.misses:.1%} of the time, because of neuron {quoted(culprit)}. "
                    'Give it a "limit" or smaller weights, or raise --tolerance.'
                )
            self._one_step_limit = max(one_step.misses, _SEARCH_MISSES)
        before = dict(self._limits)
        for kind, found in errors.items():
            # Giving up early guesses from the first steps, so the finest precision needs room for that.
            enough = min(ALLOWED_MISSES, 2 * found.misses)
            self._limits[kind] = 1 if kind in self.amplified else max(self._limits[kind], enough)
        if unlucky := not self._keeps_fitness(best):
            self._bars = _BARS_OF_CHANCE
            if not self._keeps_fitness(best):
                raise CheckError("no precision keeps the float network's fitness in its task")
        self.errors = errors
        return unlucky or self._limits != before

    def _keeps_fitness(self, candidate: Candidate) -> bool:
        if self._loop is None or candidate.lowering.is_exact:
            return True
        return self._loop.keeps_fitness(candidate.draft, self._bars)


class Search:
    def __init__(self, network: Network, tolerance: float, optimize: Goal, loop: ClosedLoop | None) -> None:
        self._network, self._tolerance, self._optimize, self._loop = (
            network.pruned(),
            tolerance,
            optimize,
            loop,
        )
        self._bounds = Bounds(self._network)
        self._candidates: dict[str, Candidate] = {}

    def run(self, proposal: Precision | None) -> tuple[Candidate, Judge]:
        """The choice, and the judge that confirmed it. A `proposal` that passes ends the search."""
        first = self._candidate(replace(proposal or Precision(), tolerance=self._tolerance))
        final = Judge(self._trial(*_FINAL_SIZE, seed=1), ALLOWED_MISSES, self._loop)
        if (proposal or first.lowering.is_exact) and self._climb(
            final, [first.lowering.precision], None
        ) == 0:
            return first, final
        judge = Judge(self._trial(*_SEARCH_SIZE, seed=0), _SEARCH_MISSES, None)
        ladder = Ladder(self._network, self._bounds, self._optimize, judge.trial)
        rungs = list(ladder.cheap)

        def complete() -> None:
            rungs.extend(ladder.rest() if len(rungs) == len(ladder.cheap) else ())

        start = self._climb(judge, rungs, complete)
        if (trimmed := self._trimmed(judge, ladder, rungs[start])) != rungs[start]:
            rungs.insert(start, trimmed)
        return self._candidate(rungs[self._climb(final, rungs, complete, start)]), final

    def _climb(
        self, judge: Judge, rungs: list[Precision], complete: Callable[[], None] | None, start: int = 0
    ) -> int:
        """The lowest rung from `start` that passes, or one beyond the last. `complete` adds upper rungs."""

        def passes(rung: int) -> bool:
            status(f"choosing a precision: measuring candidate {rung + 1}")
            return judge.accepts(self._candidate(rungs[rung]))

        tried = range(start, min(start + 4, len(rungs)))
        for rung in tried:
            if passes(rung):
                return rung
        low = (
            start
            if judge.ask_no_more_than(self._candidate(finest(self._network, self._tolerance)))
            else tried.stop
        )
        if complete:
            complete()
        high = len(rungs) - (complete is not None)
        while low < high:
            middle = (2 * low + high) // 3  # low rungs are likelier to be enough, and quicker to reject
            low, high = (low, middle) if passes(middle) else (middle + 1, high)
        return high

    def _trimmed(self, judge: Judge, ladder: Ladder, precision: Precision) -> Precision:
        """Take back each upgrade that the ladder's model proposed but that measurement does not need."""

        def price(option: Precision) -> float:
            return self._candidate(option).cost

        def cheapest_accepted(options: Iterable[Precision]) -> Precision:
            cheaper = sorted((option for option in options if price(option) < price(precision)), key=price)
            return next((option for option in cheaper if judge.accepts(self._candidate(option))), precision)

        upgraded = [*precision.bits, *precision.refined]
        if not 0 < len(upgraded) <= _MOST_TRIMMED or len(self._network.synapses) > _FULL_TRIAL_SYNAPSES:
            return precision
        # Finer weights cost less than wider values, so they are on while widths are taken back.
        if precision.bits and judge.accepts(self._candidate(refined := ladder.refined(precision))):
            precision = refined
        widest_first = sorted(precision.bits, key=precision.bits.__getitem__)[::-1]
        for name in (*widest_first, *reversed(precision.refined)):
            precision = cheapest_accepted(ladder.cheaper(precision, name))
        # A lower gain needs a shorter table and fewer products.
        return cheapest_accepted(replace(precision, gain=p.gain) for p in ladder.cheap[:-1])

    def _candidate(self, precision: Precision) -> Candidate:
        key = repr(precision)
        if key not in self._candidates:
            self._candidates[key] = Candidate(
                Lowering(self._network, precision, self._optimize, bounds=self._bounds)
            )
        return self._candidates[key]

    def _trial(self, steps: int, count: int, seed: int) -> Trial:
        size = len(self._network.synapses) + 10 * len(self._network.inputs)
        count = max(4, round(count * min(1, _FULL_TRIAL_SYNAPSES / max(size, 1)) ** 0.7))
        recorded = self._loop.recorded if self._loop else None
        return Trial(self._network, self._tolerance, steps, count, seed, recorded)
