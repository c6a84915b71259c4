"""How much each parameter and neuron contributes, and whether minimization agrees."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from enmhw.analysis.subject import Subject
from enmhw.network import Network, Neuron, Synapse
from enmhw.shapley import Contributions, Masks, lesion_game, shapley
from enmhw.sim.population import Genome


def survival(genome: Genome, descendants: Sequence[Network]) -> NDArray[np.float64]:
    """For each gene, the share of the descendants that still have it."""
    kept = [{identity(part) for part in Genome(network).parts} for network in descendants]
    return np.array([np.mean([identity(part) in parts for parts in kept]) for part in genome.parts])


def of_parameters(subject: Subject, genes: Sequence[int], rounds: int) -> Contributions:
    """Any other gene stays intact."""
    return _shapley(subject, np.array(genes)[:, np.newaxis] == np.arange(len(subject.genome)), rounds)


def of_neurons(subject: Subject, neurons: Sequence[Neuron], rounds: int) -> Contributions:
    """A lesioned neuron loses its bias and every synapse into and out of it."""
    ends = [identity(part)[:2] for part in subject.genome.parts]
    needs = np.array([[neuron.name in pair for pair in ends] for neuron in neurons], bool)
    return _shapley(subject, needs.reshape(len(neurons), len(ends)), rounds)


def _shapley(subject: Subject, needs: Masks, rounds: int) -> Contributions:
    game = lesion_game(subject.scorer, subject.genome, subject.seed, needs)
    return shapley(game, len(needs), rounds, subject.seed)


def ranks(scores: NDArray[np.float64]) -> NDArray[np.intp]:
    """1 for the highest."""
    return np.argsort(np.argsort(-scores, kind="stable")) + 1


def identity(part: Synapse | Neuron) -> tuple[str | None, str, int]:
    """Source, target and delay. A bias has no source."""
    return (part.source, part.target, part.delay) if isinstance(part, Synapse) else (None, part.name, 0)
