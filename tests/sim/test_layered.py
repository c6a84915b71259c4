import enmhw
from enmhw.network import Neuron, Synapse
from enmhw.sim.layered import suits

HOMING = enmhw.task("homing")


def chains(width, depth):
    """Each neuron has one synapse, from the one before it."""
    names = [f"n{index}" for index in range(width * depth)]
    synapses = [
        Synapse(source, name, 1.0) for source, name in zip(["p0"] * width + names, names, strict=False)
    ]
    return HOMING.network([Neuron(name, "tanh") for name in names], synapses, names[-2:])


def test_only_large_dense_stateless_networks_become_matrices():
    assert suits(HOMING.layered(64, "tanh", recurrent=False))
    assert not suits(HOMING.layered(64, "tanh", recurrent=True))
    assert not suits(HOMING.layered(5, "tanh", recurrent=False))
    assert not suits(chains(width=1000, depth=2))
    assert not suits(chains(width=1, depth=2000))
