"""Shrinks a controller, and checks on separate episodes that it still does its task."""

from dataclasses import dataclass, replace
from typing import Literal, cast, get_args

import numpy as np

from enmhw import controller_file
from enmhw.checkpoint import finish
from enmhw.errors import InputError, check_choice
from enmhw.evolution.history import Outcome, history_of
from enmhw.files import PathLike
from enmhw.minimization.descent import Descent
from enmhw.minimization.guard import Guard, Point
from enmhw.minimization.imitation import students
from enmhw.minimization.paper import PaperEnm
from enmhw.minimization.pruning import Order, prune
from enmhw.network import Network
from enmhw.sim.episodes import Episodes, Use
from enmhw.sim.estimate import Estimate
from enmhw.sim.kernel_task import KernelTask
from enmhw.sim.population import Genome, Population
from enmhw.sim.recorded_task import mimicry
from enmhw.sim.rollout import fitness
from enmhw.sim.scoring import Scorer, fingerprint
from enmhw.sim.task import Task
from enmhw.sim.tasks import bound_to, resolve

Method = Literal["enm", "paper", "threshold", "random", "magnitude", "shapley"]
KEEP = 0.98
LARGE = 200  # parameters
POLISH = 0.05  # of the effort, for a search that starts from a student


@dataclass(frozen=True)
class Minimized(Outcome):
    ancestor: Network
    ancestor_fitness: Estimate
    curve: tuple[Point, ...]  # in rising size; it holds `best` and ends with the ancestor
    task: Task  # that judged them

    @property
    def shrank(self) -> bool:
        return self.best.parameters < self.ancestor.parameters


def minimize(
    network: Network,
    task: Task | str | None = None,
    *,
    inputs: PathLike | None = None,
    keep: float | None = None,
    max_params: int | None = None,
    method: Method = "enm",
    seed: int = 0,
    effort: float = 1.0,
    rate: float | None = None,
    checkpoint: PathLike | None = None,
) -> Minimized:
    """Find the smallest network that keeps the share `keep` of fitness, or the fittest within `max_params`.

    Both pick from one curve, which depends on neither. Given neither, `keep` is 0.98, except that the
    methods "paper" and "threshold" then return their fittest member unchecked, as published. For those two,
    `rate` replaces the coarse search. `effort` scales the length of the default search.

    With a table of recorded `inputs` in place of a task, fitness is how well the network's outputs are kept.
    """
    check_options(keep, max_params, effort, method, rate)
    if inputs is not None and task is not None:
        raise InputError("give either --task or --inputs, not both")
    task = resolve(task, network) if inputs is None else mimicry(network, inputs)
    ancestor = bound_to(network, task)
    genome = Genome(ancestor.pruned())
    scorer = Scorer(task, genome.population(genome.genes))
    history: list[list[float]] = []
    found, steps = [genome.template], 0
    if len(genome) and method in get_args(Order):
        found, steps = prune(genome, scorer, cast(Order, method), seed), scorer.steps
    elif len(genome):
        search: Descent | PaperEnm | None
        if method == "enm":
            found += students(genome.template, task, seed) if _imitable(genome.template, task) else ()
            search = _descent(found, scorer, seed, effort)
        else:
            search = PaperEnm(genome, scorer, seed, method == "threshold", rate)
        if search:
            subject = controller_file.dumps(ancestor), checkpoint and fingerprint(task)
            finish(search, checkpoint, repr((*subject, method, seed, effort, rate)))
            found, steps, history = found + search.networks(), search.state.steps, search.state.history

    # Pruning the smallest find further leaves something to pick for any `max_params`.
    smallest = Genome(min(found, key=lambda candidate: candidate.pruned().parameters).pruned())
    fallbacks = [smallest.network(np.zeros(len(smallest))), *prune(smallest, scorer, "magnitude", seed)]
    guard = Guard(scorer, ancestor, [*found, *fallbacks], seed)
    if max_params is not None:
        best = guard.fittest_within(max_params)
    elif keep is None and method in ("paper", "threshold"):
        best = found[-1].pruned()
    else:
        best = guard.smallest_keeping(keep or KEEP)

    curve = guard.curve(best)
    points = [[point.network.parameters, round(point.fitness.mean, 4)] for point in curve]
    best = replace(
        best, meta={**ancestor.meta, "minimized": {"method": method, "seed": seed, "curve": points}}
    )
    return Minimized(
        best, fitness(best, task), history_of(history), steps, ancestor, fitness(ancestor, task), curve, task
    )


def _imitable(network: Network, task: Task) -> bool:
    """Imitation needs no episodes, which matters for a large network or a task that is not compiled."""
    stateless = not any(synapse.delay for synapse in network.synapses)
    return stateless and not task.exact and (network.parameters > LARGE or not isinstance(task, KernelTask))


def _descent(found: list[Network], scorer: Scorer, seed: int, effort: float) -> Descent | None:
    """The default search, from the ancestor `found[0]`, or briefly from its smallest good student."""
    start, *others = found
    if disturbed := scorer.task.disturbed():
        scorer = Scorer(disturbed, Population.of([start]))
    if others:
        effort *= POLISH
        if scorer.task.slow and effort < 1:
            return None
        episodes = Episodes(16 * scorer.task.sample, Use.CONTEST, seed, 2)
        means = scorer(Population.of(found), episodes).mean(axis=1)
        good = [n for n, mean in zip(found, means, strict=True) if mean >= means[0] - 0.01 * abs(means[0])]
        start = min(good, key=lambda network: network.parameters)
        start = start if start.parameters <= LARGE else others[int(means[1:].argmax())]
    return Descent(start, scorer, seed, effort) if start.parameters else None


def check_options(
    keep: float | None, max_params: int | None, effort: float, method: str = "enm", rate: float | None = None
) -> None:
    check_choice("method", method, get_args(Method))
    if keep is not None and max_params is not None:
        raise InputError("give either --keep or --max-params, not both")
    if keep is not None and not 0 < keep <= 1:
        raise InputError(f"--keep is {keep:g}, but must be a share above 0 and at most 1, such as {KEEP}")
    if max_params is not None and max_params < 0:
        raise InputError(f"--max-params is {max_params}, but cannot be negative")
    if not 0 < effort <= 1000:
        raise InputError(f"--effort is {effort:g}, but must be above 0 and at most 1000")
    if rate is not None and (method not in ("paper", "threshold") or not 1e-5 <= rate < 1):
        raise InputError("--rate is for the methods paper and threshold, and runs from 0.00001 to below 1")
