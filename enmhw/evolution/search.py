"""The life of any evolutionary search: generations, champions, restarts after a stall, and lessons."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from enmhw.evolution.budget import Budget
from enmhw.evolution.history import structure, summary
from enmhw.evolution.operators import Members, Scores
from enmhw.network import Network
from enmhw.progress import status
from enmhw.sim.duel import DuelTask
from enmhw.sim.episodes import Episodes, Use
from enmhw.sim.estimate import Estimate
from enmhw.sim.population import Population
from enmhw.sim.scoring import Scorer
from enmhw.sim.task import Task

CONTENDERS = 4
LESSON_ATTEMPTS = 2  # from one founder, before it counts as a dead end
RIVALS = 3  # that every member meets in a generation, where the task has an opponent
PROGRESS = 0.01  # a smaller relative gain does not end a stall


class Breeder(Protocol):
    """One evolutionary method. It keeps no state between calls."""

    def first(self, rng: Generator) -> Population: ...

    def next(
        self, rng: Generator, parents: Population, scores: Scores, live: NDArray[np.bool_]
    ) -> Population: ...

    def network(self, member: Population) -> Network: ...


@dataclass
class State:
    members: Population
    champion: Population  # of this lesson
    founder: Population  # the champion of the last one
    reserve: Population  # the best in the last lesson from a line that was given up
    reserve_fitness: float = -np.inf
    champion_fitness: float = -np.inf
    champion_size: list[int] = field(default_factory=list)  # hidden neurons, then parameters
    attempt_fitness: float = -np.inf
    generation: int = 0
    progress_at: int = 0
    lesson_at: int = 0
    attempt: int = 1
    lesson: int = 0
    steps: int = 0
    history: list[list[float]] = field(default_factory=list)
    growth: list[list[int]] = field(default_factory=list)


class Evolution:
    def __init__(self, task: Task, breeder: Breeder, budget: Budget, seed: int) -> None:
        self.breeder, self.budget, self.seed, self.sample = breeder, budget, seed, task.sample
        members = breeder.first(np.random.default_rng(seed))
        self.scorers = [Scorer(lesson, members) for lesson in task.lessons()]
        self.state = State(members, members.take([0]), members.take([0]), members.take([0]))

    def advance(self) -> bool:
        state, scorer = self.state, self.scorers[self.state.lesson]
        rng = np.random.default_rng([self.seed, state.generation, 1])
        scores = self._compete(Episodes(self.sample, Use.SEARCH, self.seed, state.generation))
        live = scorer.live
        state.history.append(summary(scores, live))
        state.growth.append(list(structure(state.members, live, int(scores.argmax()))))
        state.generation += 1

        ceiling = np.inf if scorer.task.ceiling is None else scorer.task.ceiling
        spent = state.generation - state.lesson_at >= self.budget.generations
        if state.champion_fitness >= ceiling:
            self._prune(np.flatnonzero(scores >= ceiling), live)
            patience = self.budget.pruning_patience(state.champion_size[0])
            if spent or state.generation - state.progress_at >= patience:
                return self._next_lesson(rng)
        elif spent or state.generation % self.budget.contest_every == 0 or scores.max() >= ceiling:
            self._contest(state.members.take(np.argsort(-scores, kind="stable")[:CONTENDERS]))
            solved = state.champion_fitness >= ceiling
            state.progress_at = state.generation if solved else state.progress_at
            if spent or (solved and not self.budget.pruning):
                return self._next_lesson(rng)
            if state.generation - state.progress_at >= self.budget.patience:
                return self._after_stall(rng)
        state.members = self.breeder.next(rng, state.members, scores, live)
        return True

    def _compete(self, episodes: Episodes) -> Scores:
        """Where the task has an opponent, that is the champion and a few members drawn by lot."""
        state, scorer = self.state, self.scorers[self.state.lesson]
        if not isinstance(scorer.task, DuelTask):
            return self._score(state.members, episodes)
        rng = np.random.default_rng([self.seed, state.generation, 4])
        rivals = state.members.take(rng.integers(len(state.members), size=RIVALS - 1))
        return self._score(state.members, episodes, rivals.joined(state.champion))

    def _score(self, members: Population, episodes: Episodes, rivals: Population | None = None) -> Scores:
        scorer = self.scorers[self.state.lesson]
        scorer.steps = 0
        fitness = scorer(members, episodes) if rivals is None else scorer.against(members, rivals, episodes)
        self.state.steps += scorer.steps
        scores: Scores = fitness.mean(axis=1)
        return scores

    def _judge(self, contenders: Population) -> Scores:
        """A generation's best is partly lucky, so champions are chosen on many more episodes."""
        return self._score(
            contenders, Episodes(self.budget.contest_samples * self.sample, Use.CONTEST, self.seed)
        )

    def _prune(self, solvers: Members, live: NDArray[np.bool_]) -> None:
        """At the ceiling, only a smaller network can take the champion's place."""
        state = self.state
        hidden, genes = state.members.hidden(live)[solvers], live[solvers].sum(axis=1)
        ranked = sorted(zip(hidden.tolist(), genes.tolist(), solvers.tolist(), strict=True))[:CONTENDERS]
        smaller = [(size, member) for *size, member in ranked if size < state.champion_size]
        if smaller:
            scores = self._judge(state.members.take([member for _, member in smaller]))
            if scores.max() >= state.champion_fitness:
                state.champion_size, member = smaller[scores.argmax()]
                state.champion, state.progress_at = state.members.take([member]), state.generation
        neurons, parameters = state.champion_size
        status(f"pruning: generation {state.generation}, {neurons} hidden neurons, {parameters} parameters")

    def _contest(self, contenders: Population) -> None:
        state = self.state
        scores = self._judge(contenders)
        best = float(scores.max())
        if best - PROGRESS * abs(best) > state.attempt_fitness:
            state.attempt_fitness, state.progress_at = best, state.generation
        if best > state.champion_fitness:
            state.champion, state.champion_fitness = contenders.take([scores.argmax()]), best
            live = self.scorers[state.lesson].live[[scores.argmax()]]
            state.champion_size = [int(state.champion.hidden(live)[0]), int(live.sum())]
        lesson = f"lesson {state.lesson + 1} of {len(self.scorers)}, " if len(self.scorers) > 1 else ""
        place = f"{lesson}attempt {state.attempt}, generation {state.generation}"
        status(f"evolving: {place}, best fitness {state.champion_fitness:.3f}")

    @property
    def _in_last_lesson(self) -> bool:
        return self.state.lesson + 1 == len(self.scorers)

    def _after_stall(self, rng: Generator) -> bool:
        """Settle for the champion, give up its line, or try again."""
        state = self.state
        if state.generation >= self.budget.generations:
            return self._next_lesson(rng)
        # An early lesson only prepares the next, so it does not compare attempts.
        may_settle = state.attempt >= self.budget.attempts or not self._in_last_lesson
        # Some founders cannot learn the next lesson, however often they try.
        may_give_up = state.lesson > 0 and state.attempt >= LESSON_ATTEMPTS
        reached = (may_settle or may_give_up) and self._reached_goal()
        if may_settle and reached:
            return self._next_lesson(rng)
        if may_give_up and not reached:
            self._start_over(rng)
        else:
            self._restart(rng, state.attempt + 1)
        return True

    def _start_over(self, rng: Generator) -> None:
        state = self.state
        if self._in_last_lesson and state.champion_fitness > state.reserve_fitness:
            state.reserve, state.reserve_fitness = state.champion, state.champion_fitness
        state.lesson, state.lesson_at, state.champion_fitness = 0, state.generation, -np.inf
        self._restart(rng, 1)

    def _reached_goal(self) -> bool:
        scorer = self.scorers[self.state.lesson]
        if scorer.task.goal is None:
            return True
        episodes = Episodes(64 * self.sample, Use.GUARD, self.seed)
        fitness = Estimate.of(scorer(self.state.champion, episodes))
        return fitness.mean - 3 * fitness.error >= scorer.task.goal

    def _restart(self, rng: Generator, attempt: int) -> None:
        state = self.state
        state.members = (
            state.founder.take([0] * len(state.members)) if state.lesson else self.breeder.first(rng)
        )
        state.attempt, state.attempt_fitness, state.progress_at = attempt, -np.inf, state.generation

    def _next_lesson(self, rng: Generator) -> bool:
        state = self.state
        if self._in_last_lesson:
            if state.reserve_fitness > state.champion_fitness:
                state.champion = state.reserve
            return False
        state.lesson, state.lesson_at = state.lesson + 1, state.generation
        state.founder, state.champion_fitness = state.champion, -np.inf
        self._restart(rng, 1)
        return True
