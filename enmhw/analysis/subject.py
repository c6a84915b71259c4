"""A controller under study: how it lives when intact, and how it fares when altered."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from enmhw.network import Network
from enmhw.sim.estimate import Estimate
from enmhw.sim.population import Genes, Genome, Population
from enmhw.sim.rollout import activity, recording, unseen
from enmhw.sim.scoring import Scorer
from enmhw.sim.task import Task

#: A change matters if it costs more than this share of fitness.
MATTERS = 0.02


class Subject:
    def __init__(self, network: Network, task: Task, seed: int = 0) -> None:
        self.network, self.task, self.seed = network, task, seed
        self.genome = Genome(network)
        self.scorer = Scorer(task, self.genome.population(self.genome.genes))
        self.life = recording(network, task, seed)
        values = activity(network, self.life.observations, task)
        #: Each input's and neuron's value, as [step, episode].
        self.traces = dict(zip(network.names, values.swapaxes(0, 1), strict=True))
        self.unseen = unseen(task, 32 * task.sample, seed)
        self.intact = self.scorer(self.genome.population(self.genome.genes), self.unseen)[0]
        self.fitness = Estimate.of(self.intact)

    def values(self, name: str) -> NDArray[np.float64]:
        return np.asarray(self.traces[name][self.life.running])

    def matters(self, loss: Estimate) -> bool:
        return loss.mean > MATTERS * abs(self.fitness.mean)

    def loss(self, variant: Population) -> Estimate:
        """Compared episode by episode on `unseen`."""
        return Estimate.of(self.intact - self.scorer(variant, self.unseen)[0])

    def with_every_bias(self) -> tuple[Genome, Genes]:
        """A genome that ends in a bias for each neuron, and this network's genes in it."""
        neurons = self.network.neurons
        genome = Genome(replace(self.network, neurons=tuple(replace(n, bias=1.0) for n in neurons)))
        weights = [synapse.weight for synapse in self.network.synapses]
        return genome, np.array([*weights, *(neuron.bias for neuron in neurons)])
