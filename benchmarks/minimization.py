"""python -m benchmarks.minimization [FIRST SEED]: the default minimizer beside the paper's, on five seeds.

Each run is kept in runs/minimization, so the benchmark resumes. Remove that folder after changing the code.
"""

import sys
import time
from pathlib import Path
from statistics import median
from typing import Any

import enmhw
from benchmarks.markdown import print_table
from enmhw.controller_file import to_document
from enmhw.minimization import KEEP
from enmhw.minimization.guard import Guard
from enmhw.minimization.paper import PaperEnm
from enmhw.reproduction.agents import RECIPES, Document, restored
from enmhw.reproduction.experiment import Lab
from enmhw.sim.population import Genome
from enmhw.sim.rollout import fitness
from enmhw.sim.scoring import Scorer
from enmhw.sim.tasks import resolve

#: The paper's agent, and the size at which to compare fitness.
CASES = {"homing": ("F1", 13), "foraging, 10 neurons": ("A2", 18), "foraging, 22 neurons": ("A1", 18)}


def evolved(task: str, settings: Document, seed: int) -> Document:
    start = time.process_time()
    found = enmhw.evolve(enmhw.task(task, **settings), seed=seed)
    return {
        "network": to_document(found.best),
        "fitness": found.fitness.mean,
        "cpu": time.process_time() - start,
    }


def by_default(document: Document, seed: int, cap: int) -> Document:
    start = time.process_time()
    found = enmhw.minimize(restored(document), seed=seed)
    cpu = time.process_time() - start
    return {
        "network": to_document(found.best),
        "size": found.best.parameters,
        "kept": found.fitness.mean / found.ancestor_fitness.mean,
        "integer": enmhw.evaluate(found.best).integer.mean / found.ancestor_fitness.mean,
        "capped": [point for point in found.curve if point.network.parameters <= cap][-1].fitness.mean,
        "steps": found.steps,
        "cpu": cpu,
    }


def by_paper(document: Document, seed: int, cap: int, rate: float, steps: int) -> Document:
    """The published method and rate, started afresh whenever it converges, until it has had as many steps.

    The same guard then picks from everything that it found on the way.
    """
    ancestor = restored(document)
    genome, task = Genome(ancestor.pruned()), resolve(None, ancestor)
    scorer = Scorer(task, genome.population(genome.genes))
    results, candidates = [], []
    while steps > 0:
        search = PaperEnm(genome, scorer, 1000 * seed + len(results), False, rate)
        while search.advance() and (search.state.steps < steps or not results):
            pass
        steps -= search.state.steps
        candidates += search.networks()
        results += search.networks()[-1:]
    guard, published = Guard(scorer, ancestor, candidates, seed), results[0].pruned()
    within = [network for network in guard.front() if network.parameters <= cap]
    return {
        "size": guard.smallest_keeping(KEEP).parameters,
        "capped": fitness(within[-1], task).mean if within else 0,
        "published size": published.parameters,
        "published kept": fitness(published, task).mean / fitness(ancestor, task).mean,
    }


def _figure(runs: list[Document], key: str, style: str) -> str:
    values: list[Any] = [run[key] for run in runs]
    return f"{median(values):{style}} ({min(values):{style}} to {max(values):{style}})"


def main(first_seed: int = 501) -> None:
    lab, columns = Lab(Path("runs", "minimization"), first_seed), []
    for agent, cap in CASES.values():
        recipe, seeds = RECIPES[agent], lab.seeds(5)
        ancestors = lab.each(evolved, [(recipe.task, recipe.settings, seed) for seed in seeds])
        jobs = [(ancestor["network"], seed, cap) for ancestor, seed in zip(ancestors, seeds, strict=True)]
        ours = lab.each(by_default, jobs)
        paper = lab.each(
            by_paper, [(*job, recipe.rate, run["steps"]) for job, run in zip(jobs, ours, strict=True)]
        )
        columns.append(
            {
                "Ancestor's fitness": _figure(ancestors, "fitness", ".3f"),
                "Default: parameters": _figure(ours, "size", "d"),
                "Default: fitness kept": _figure(ours, "kept", ".1%"),
                "Default: fitness kept in integers": _figure(ours, "integer", ".1%"),
                "Default: fitness under a cap": f"{_figure(ours, 'capped', '.3f')} at {cap}",
                "Paper, equal steps and guard: parameters": _figure(paper, "size", "d"),
                "Paper, equal steps: fitness under the cap (0: none found)": _figure(paper, "capped", ".3f"),
                "Paper, one run unguarded: parameters": _figure(paper, "published size", "d"),
                "Paper, one run unguarded: fitness kept": _figure(paper, "published kept", ".1%"),
                "CPU-seconds to evolve": _figure(ancestors, "cpu", ".0f"),
                "CPU-seconds to minimize": _figure(ours, "cpu", ".0f"),
            }
        )
    print_table(
        ("Median (range)", *CASES), [(name, *(column[name] for column in columns)) for name in columns[0]]
    )


if __name__ == "__main__":
    with enmhw.parallel():
        main(*map(int, sys.argv[1:]))
