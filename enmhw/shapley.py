"""Shapley values: what each element adds, on average over all orders of restoring the elements."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from enmhw.progress import status
from enmhw.sim.episodes import Episodes, Use
from enmhw.sim.estimate import Estimate
from enmhw.sim.population import Genome
from enmhw.sim.scoring import Scorer

Masks = NDArray[np.bool_]  # [coalition, element]: which elements are intact
#: Scores coalitions. A noisy game keeps its noise fixed within the numbered round.
Game = Callable[[Masks, int], NDArray[np.float64]]

MAX_EXACT = 8  # elements


@dataclass(frozen=True)
class Contributions:
    values: NDArray[np.float64]  # they sum to `gain`
    errors: NDArray[np.float64]  # standard errors
    gain: float  # of the whole over the empty coalition
    rounds: int

    def estimates(self) -> list[Estimate]:
        pairs = zip(self.values.tolist(), self.errors.tolist(), strict=True)
        return [Estimate(value, error, self.rounds) for value, error in pairs]


def shapley(
    game: Game, elements: int, rounds: int, seed: int = 0, *, exact: bool | None = None
) -> Contributions:
    """Average some rounds, each exact for few elements, and else one order and its reverse."""
    exact = elements <= MAX_EXACT if exact is None else exact
    rng = np.random.default_rng(seed)
    samples = np.zeros((rounds, elements))
    for index in range(rounds):
        status(f"Shapley values of {elements} elements: round {index + 1} of {rounds}")
        samples[index] = (
            _all_orders(game, elements, index)
            if exact
            else _two_orders(game, rng.permutation(elements), index)
        )
    errors = samples.std(axis=0, ddof=1) / math.sqrt(rounds)
    return Contributions(samples.mean(axis=0), errors, float(samples.sum(axis=1).mean()), rounds)


def lesion_game(scorer: Scorer, genome: Genome, seed: int, needs: Masks | None = None) -> Game:
    """Fitness with some parameters zeroed. The elements are the genes, unless `needs` is [element, gene]."""
    needed = None if needs is None else needs.astype(np.float32)  # a product of booleans is far slower

    def play(intact: Masks, index: int) -> NDArray[np.float64]:
        kept = intact if needed is None else ~intact @ needed == 0
        episodes = Episodes(scorer.task.sample, Use.SEARCH, seed, index)
        scores = scorer(genome.population(kept * genome.genes), episodes)
        return np.asarray(scores.mean(axis=1, dtype=np.float64))

    return play


def _two_orders(game: Game, rank: NDArray[np.int64], index: int) -> NDArray[np.float64]:
    growing = rank < np.arange(len(rank) + 1)[:, np.newaxis]
    forward, backward = np.diff(game(np.vstack([growing, ~growing]), index).reshape(2, -1))
    gains: NDArray[np.float64] = (forward - backward)[rank] / 2
    return gains


def _all_orders(game: Game, elements: int, index: int) -> NDArray[np.float64]:
    codes = np.arange(2**elements)
    masks = (codes[:, np.newaxis] >> np.arange(elements) & 1).astype(bool)
    scores = game(masks, index)
    chance = np.array([1 / (elements * math.comb(elements - 1, size)) for size in range(elements)])
    gains = np.zeros(elements)
    for element in range(elements):
        without = codes[~masks[:, element]]
        gains[element] = chance[masks[without].sum(axis=1)] @ (
            scores[without | 1 << element] - scores[without]
        )
    return gains
