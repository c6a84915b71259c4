"""How finely a network is turned into integers. Plain data, so that a controller file can record it."""

from dataclasses import dataclass, field
from typing import Annotated, Literal, get_args

from pydantic import ConfigDict, Field, with_config

from enmhw.errors import InputError

Bits = Literal[8, 10, 11, 12, 14, 16, 20]
WIDTHS: tuple[Bits, ...] = get_args(Bits)

DEFAULT_TOLERANCE = 0.02


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Precision:
    """Only ever a proposal: the compiler measures it again, and searches anew if it falls short."""

    #: The error allowed in an output, as a share of its range.
    tolerance: Annotated[float, Field(strict=True)] = DEFAULT_TOLERANCE
    #: Table entries for each unit of an 8-bit sigmoid's sum. It is also the scale of 8-bit weights.
    gain: Annotated[float, Field(strict=True, ge=4, le=128)] = 32.0
    #: The inputs and neurons whose values have more than 8 bits.
    bits: dict[str, Bits] = field(default_factory=dict)
    #: The 8-bit neurons whose worst-rounded weights get a second byte.
    refined: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not 0 < self.tolerance < 1:
            raise InputError(
                f"the tolerance {self.tolerance} must lie between 0 and 1: 0.02 is 2% of the range"
            )
