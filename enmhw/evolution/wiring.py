"""Compiled bookkeeping on one member's graph: which neurons exist, which cycles, and what order."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from enmhw import kernels
from enmhw.sim.brains import IDENTITY, RELU
from enmhw.sim.lanes import Function

ABSENT, HIDDEN, MOTOR = range(3)


class Member(NamedTuple):
    """One row of each array of a `Population`, and room to work."""

    weight: NDArray[np.float64]
    source: NDArray[np.int32]
    target: NDArray[np.int32]
    activation: NDArray[np.int32]
    limit: NDArray[np.float64]
    readout: NDArray[np.int32]
    reach: NDArray[np.float64]  # the largest magnitude of each input
    role: NDArray[np.int32]  # of each slot
    marks: NDArray[np.int32]  # one for each slot


def compiled(function: Function) -> Function:
    """Nothing here allocates, and counting references would take most of the time."""
    return kernels.njit(function, _nrt=False)


@compiled
def member_of(arrays: Any, at: int, reach: Any, role: Any, marks: Any) -> Member:
    weight, source, target, activation, limit, readout = arrays
    member = Member(
        weight[at], source[at], target[at], activation[at], limit[at], readout[at], reach, role, marks
    )
    for slot in range(len(role)):
        role[slot] = ABSENT
    for gene in range(len(member.weight)):
        if member.weight[gene] != 0:
            role[member.target[gene]] = HIDDEN
            if feeder_of(member, gene) >= 0:
                role[feeder_of(member, gene)] = HIDDEN
    for row in member.readout:
        role[row - len(reach)] = MOTOR
    return member


@compiled
def feeder_of(member: Member, gene: int) -> Any:
    """The neuron that a gene reads, now or one step ago. Below 0 for an input or a bias."""
    row, rows = member.source[gene], len(member.reach) + len(member.role)
    return (row - rows if row >= rows else row) - len(member.reach)


@compiled
def is_bounded(member: Member, neuron: int) -> Any:
    return member.activation[neuron] not in (RELU, IDENTITY) or member.limit[neuron] < np.inf


@compiled
def new_neuron(member: Member) -> int:
    """A slot that was free, or -1."""
    for slot in range(len(member.role)):
        if member.role[slot] == ABSENT:
            member.role[slot] = HIDDEN
            return slot
    return -1


@compiled
def remove_neuron(member: Member, neuron: int) -> None:
    member.role[neuron] = ABSENT
    for gene in range(len(member.weight)):
        if member.target[gene] == neuron or feeder_of(member, gene) == neuron:
            member.weight[gene] = 0


@compiled
def gene_between(member: Member, source: int, target: int) -> int:
    """The gene that joins the two, or else a free one that now does, or else -1."""
    free = -1
    for gene in range(len(member.weight) - 1, -1, -1):
        if member.weight[gene] == 0:
            free = gene
        elif member.source[gene] == source and member.target[gene] == target:
            return gene
    if free >= 0:
        member.source[free], member.target[free] = source, target
    return free


@compiled
def closes_cycle(member: Member, feeder: int, target: int) -> Any:
    """Whether a path with no delay already runs from `target` to `feeder`."""
    reached = member.marks
    for slot in range(len(reached)):
        reached[slot] = slot == target
    spreading = True
    while spreading and not reached[feeder]:
        spreading = False
        for gene in range(len(member.weight)):
            if _is_direct(member, gene) and reached[feeder_of(member, gene)] > reached[member.target[gene]]:
                reached[member.target[gene]] = spreading = True
    return reached[feeder]


@compiled
def put_in_order(member: Member) -> None:
    """Swap slots until each neuron follows those that it reads. Every swap leaves fewer inversions."""
    gene = 0
    while gene < len(member.weight):
        if _is_direct(member, gene) and feeder_of(member, gene) > member.target[gene]:
            _swap(member, feeder_of(member, gene), member.target[gene])
            gene = 0
        else:
            gene += 1


@compiled
def _is_direct(member: Member, gene: int) -> Any:
    """Whether a gene reads this step's value of a neuron."""
    return member.weight[gene] != 0 and 0 <= member.source[gene] - len(member.reach) < len(member.role)


@compiled
def _swap(member: Member, one: int, other: int) -> None:
    def moved(slot: int) -> int:
        return other if slot == one else one if slot == other else slot

    inputs = len(member.reach)
    for gene in range(len(member.weight)):
        feeder = feeder_of(member, gene)
        member.source[gene] += moved(feeder) - feeder
        member.target[gene] = moved(member.target[gene])
    for index, row in enumerate(member.readout):
        member.readout[index] = inputs + moved(row - inputs)
    member.activation[one], member.activation[other] = member.activation[other], member.activation[one]
    member.limit[one], member.limit[other] = member.limit[other], member.limit[one]
