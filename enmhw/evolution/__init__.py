"""Evolves a controller for a task."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from enmhw.checkpoint import finish_all
from enmhw.errors import InputError, check_choice
from enmhw.evolution.budget import GENERATIONS, Budget
from enmhw.evolution.genetic import Genetic
from enmhw.evolution.history import Outcome, Structure, history_of
from enmhw.evolution.operators import Bits, Operators, RankedReals, Reals
from enmhw.evolution.rules import PLAIN, Rules
from enmhw.evolution.search import Breeder, Evolution
from enmhw.evolution.structural import Structural
from enmhw.files import PathLike
from enmhw.network import Network
from enmhw.progress import status
from enmhw.sim.episodes import Episodes, Use
from enmhw.sim.estimate import Estimate
from enmhw.sim.population import Genome, Population
from enmhw.sim.rollout import fitness
from enmhw.sim.scoring import Scorer, fingerprint
from enmhw.sim.task import Task
from enmhw.sim.tasks import resolve
from enmhw.sim.unit_view import from_unit_view, unit_view

__all__ = ["GENERATIONS", "Evolved", "Method", "evolve", "paper_operators", "shortfall"]

Method = Literal["ga", "structural", "structural-paper", "paper", "add-delete", "size-penalty"]
MAX_RUNS = 1000
_RULES = {"structural": Rules(), "structural-paper": PLAIN}


@dataclass(frozen=True)
class Evolved(Outcome):
    """What `evolve` found. A missed goal is no error: see `reached_goal`."""

    goal: float | None
    growth: tuple[Structure, ...]  # of each generation's best member
    seed: int
    runs: tuple["Evolved", ...] = ()  # if this is the best of several, all of them

    @property
    def reached_goal(self) -> bool:
        return self.goal is None or self.fitness.mean >= self.goal


def shortfall(found: Estimate, goal: float | None, saved_in: PathLike) -> str:
    return (
        f"the best fitness, {found}, is short of the goal, {goal:g}. "
        f"{saved_in} holds that controller. Try more --generations or another --seed."
    )


def evolve(
    task: Task | str,
    *,
    method: Method = "ga",
    seed: int = 0,
    population: int = 100,
    generations: int | None = None,
    attempts: int | None = None,
    runs: int = 1,
    rules: Mapping[str, Any] | None = None,
    checkpoint: PathLike | None = None,
) -> Evolved:
    """Search until `attempts` runs have stalled and one has reached the task's goal, or to `generations`.

    Those two default to 4 and 20,000, or to less on a slow task. With several `runs`, the seeds count up
    from `seed` and the fittest result is returned. `rules` changes the structural methods' `Rules`.
    """
    task = resolve(task)
    check_choice("method", method, get_args(Method))
    given = {"generations": generations, "attempts": attempts}
    limits = {name: limit for name, limit in given.items() if limit is not None}
    if not 2 <= population <= 100_000 or min(limits.values(), default=1) < 1:
        raise InputError("--population runs from 2 to 100,000; --generations and --attempts start at 1")
    if not 1 <= runs <= MAX_RUNS:
        raise InputError(f"--runs is {runs}, but must be from 1 to {MAX_RUNS:,}")
    if rules and method not in _RULES:
        raise InputError("--rule is for the methods structural and structural-paper")
    ruled = _RULES[method].changed(rules or {}) if method in _RULES else None
    budget = replace(Budget.of(task, population, prunes=ruled is not None), **limits)

    view = unit_view(task)
    breeder = Structural(view, ruled, population) if ruled else _genetic(view, method, population)
    searches = [Evolution(view, breeder, budget, seed + run) for run in range(runs)]
    job = (fingerprint(view), method, ruled, seed, runs, population, budget) if checkpoint else None
    status("evolving")
    finish_all(searches, checkpoint, repr(job))

    def outcome(search: Evolution) -> Evolved:
        state = search.state
        origin: dict[str, Any] = {"method": method, "seed": search.seed, "generations": state.generation}
        origin |= {"rules": {name: getattr(ruled, name) for name in rules}} if rules else {}
        best = replace(from_unit_view(breeder.network(state.champion), view), meta={"evolved": origin})
        history, growth = history_of(state.history), tuple(Structure(*row) for row in state.growth)
        return Evolved(best, fitness(best, task), history, state.steps, task.goal, growth, search.seed)

    status("scoring on unseen episodes")
    results = tuple(map(outcome, searches))
    if runs == 1:
        return results[0]
    return replace(results[_fittest([result.best for result in results], task, seed)], runs=results)


def _fittest(networks: list[Network], task: Task, seed: int) -> int:
    """On episodes of its own, so that the winner's reported fitness does not flatter. Size breaks ties."""
    members = Population.of(networks)
    scores = Scorer(task, members)(members, Episodes(64 * task.sample, Use.GUARD, seed)).mean(axis=1)
    return max(range(len(networks)), key=lambda index: (scores[index], -networks[index].parameters))


def paper_operators(task: Task) -> Operators:
    return Bits() if task.encoding == "bits" else Reals()


def _genetic(task: Task, method: Method, size: int) -> Breeder:
    genome = Genome(task.architecture())
    if method == "paper":
        return Genetic(genome, paper_operators(task), size)
    plain = Genetic(genome, Bits() if task.encoding == "bits" else RankedReals(0.6, 0.07, 0.6, 0.3), size)
    if method == "add-delete":
        return replace(plain, deletion=0.002, addition=0.0005)
    if method == "size-penalty":
        return replace(plain, deletion=0.002, addition=0.0005, penalty=0.1)
    return plain
