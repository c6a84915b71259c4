"""How long a search goes on. It is counted in generations, since a clock would make results vary."""

from dataclasses import dataclass
from typing import Self

from enmhw.sim.task import Task

GENERATIONS = 20_000
_PRUNING_STEPS = 1e7


@dataclass(frozen=True)
class Budget:
    generations: int = GENERATIONS  # in all, for each lesson
    patience: int = 400  # generations without progress that make a stall
    attempts: int = 4  # that run to their stall, even if an earlier one has reached the goal
    contest_every: int = 25  # generations
    contest_samples: int = 32
    pruning: int = 0  # the least patience for finding a smaller champion, once one is at the ceiling

    @classmethod
    def of(cls, task: Task, population: int, *, prunes: bool) -> Self:
        """A slow task gets about two minutes' patience on one core, and twenty minutes in all."""
        steps = population * task.sample * task.steps  # in a generation, at most
        pruning = _within(_PRUNING_STEPS / steps, 10, 50) if prunes else 0
        if not task.slow:
            return cls(attempts=task.fresh_starts, pruning=pruning)
        minute = 60 * task.throughput / steps
        generations, patience = _within(20 * minute, 100, GENERATIONS), _within(2 * minute, 20, cls.patience)
        return cls(generations, patience, 1, 5, 8, min(pruning, _within(minute / 10, 2, 50)))

    def pruning_patience(self, hidden: int) -> int:
        """A larger champion more likely has a neuron to spare, and takes longer to lose it."""
        return self.pruning * (1 + hidden**2)


def _within(number: float, low: int, high: int) -> int:
    return min(max(int(number), low), high)
