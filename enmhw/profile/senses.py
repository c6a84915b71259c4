"""Sensors, and the inputs that follow from them. A controller sees each as a value from 0 to 1."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Discriminator, Field, Tag

from enmhw.errors import InputError
from enmhw.network import any_case, stored

Floats = NDArray[np.float64]

Real = Annotated[float, Field(strict=True, ge=-1e5, le=1e5)]
Length = Annotated[float, Field(strict=True, ge=0, le=1e5)]  # mm
Reading = Annotated[int, Field(strict=True, ge=-32767, le=32767)]
Channel = Annotated[int, Field(strict=True, ge=0, lt=16)]
Count = Annotated[int, Field(strict=True, ge=1, le=16)]
Names = Annotated[tuple[str, ...], Field(min_length=1)]


@stored
@dataclass(frozen=True)
class Kind:
    """What sensors of one make share.

    A distance's value is its closeness: 0 at the gap `far`, rising with the square to 1 at `near`.
    """

    measures: Annotated[Literal["distance", "light", "floor"], any_case]
    command: Annotated[str, Field(pattern="^[MNO]$")]  # the letter that asks the robot for them
    counts: Annotated[tuple[Count, ...], Field(min_length=1)]  # how many readings its answer may hold
    raw: tuple[Reading, Reading]  # a reading beyond this range is clipped
    valid: tuple[Reading, Reading] | None = None  # and one beyond this range is a failed read
    ends: tuple[Real, Real] | None = None  # the readings at the values 0 and 1, with a straight line between
    curve: tuple[tuple[Length, Real], ...] = ()  # or else the reading at each of some gaps
    near: Length = 10
    far: Length = 50
    beam: Annotated[float, Field(strict=True, ge=0, le=120)] = 0  # its full width, in degrees

    def __post_init__(self) -> None:
        for key, (low, high) in (("raw", self.raw), ("valid", self.valid or self.raw)):
            if low >= high:
                raise InputError(f"the {key} range [{low}, {high}] must ascend")
        if self.near >= self.far:
            raise InputError(f"near is {self.near:g}, but must be less than far, {self.far:g}")
        if bool(self.curve) == bool(self.ends) or (self.curve and self.measures != "distance"):
            raise InputError('a kind of sensor needs "ends" or, if it measures distance, "curve" instead')
        if self.curve:
            gaps, readings = zip(*self.curve, strict=True)
            if not (_ascends(gaps) and (_ascends(readings) or _ascends(readings[::-1]))):
                raise InputError("in a curve the gaps must ascend, and the readings must only rise or fall")
            if not gaps[0] <= self.near < self.far <= gaps[-1]:
                raise InputError(f"the curve must reach from near, {self.near:g}, to far, {self.far:g}")
        if abs(self.span) < 1:
            raise InputError("the readings at the values 0 and 1 must differ by at least 1")

    @property
    def span(self) -> float:
        """How much the reading changes from the value 0 to 1. It is negative if the reading falls."""
        return float(self.reading(1) - self.reading(0))

    def closeness(self, gap: ArrayLike) -> Floats:
        return np.asarray(np.interp(np.asarray(gap), (self.near, self.far), (1, 0)) ** 2)

    def reading(self, value: ArrayLike) -> Floats:
        """What a nominal sensor reads at this value."""
        if self.ends:
            return np.asarray(np.interp(np.asarray(value), (0, 1), self.ends))
        return self.reading_at(self.far - np.sqrt(np.clip(value, 0, 1)) * (self.far - self.near))

    def reading_at(self, gap: ArrayLike) -> Floats:
        """What a nominal sensor reads with an obstacle this far away."""
        if self.ends:
            return self.reading(self.closeness(gap))
        gaps, readings = np.transpose(self.curve)
        return np.asarray(np.interp(np.asarray(gap), gaps, readings))

    def value(self, reading: ArrayLike) -> Floats:
        """The inverse of `reading`."""
        if self.ends:
            return np.asarray(np.clip((np.asarray(reading) - self.ends[0]) / self.span, 0, 1))
        gaps, readings = np.transpose(sorted(self.curve, key=lambda point: point[1]))
        return self.closeness(np.interp(np.asarray(reading), readings, gaps))


def _ascends(numbers: tuple[float, ...]) -> bool:
    return all(before < after for before, after in pairwise(numbers))


@stored
@dataclass(frozen=True)
class Sensor:
    """It reads `offset + gain × what a nominal one would`. A gain of 0 marks it as dead."""

    kind: str
    channel: Channel  # its place in the robot's answer
    bearing: Annotated[float, Field(strict=True, ge=-180, le=180)] = 0  # degrees to the left of ahead
    at: tuple[Real, Real] | None = None  # mm ahead and to the left of the centre, if it is not on the rim
    gain: Annotated[float, Field(strict=True, ge=-10, le=10)] = 1
    offset: Real = 0

    def __post_init__(self) -> None:
        if 0 < abs(self.gain) < 0.1:
            raise InputError(
                f"a sensor's gain is {self.gain:g}, but must be at least 0.1, or 0 if it is dead"
            )


@stored
@dataclass(frozen=True)
class Mean:
    mean: Names

    @property
    def sources(self) -> tuple[str, ...]:
        return self.mean


@stored
@dataclass(frozen=True)
class Threshold:
    """1 if any of the values is above the threshold, else 0."""

    any: Names
    above: Annotated[float, Field(strict=True, gt=0, lt=1)]

    @property
    def sources(self) -> tuple[str, ...]:
        return self.any


@stored
@dataclass(frozen=True)
class Countdown:
    """Falls from 1 to 0 in `steps` control steps, and is 1 while `refilled_by` is above a half."""

    steps: Annotated[int, Field(strict=True, ge=1, le=100_000)]
    refilled_by: str

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.refilled_by,)


def _rule_of(rule: Any) -> str | None:
    keys = rule if isinstance(rule, dict) else getattr(rule, "__dict__", ())
    return next((key for key in ("mean", "any", "steps") if key in keys), None)


Rule = Annotated[
    Annotated[Mean, Tag("mean")] | Annotated[Threshold, Tag("any")] | Annotated[Countdown, Tag("steps")],
    Discriminator(
        _rule_of, custom_error_type="rule", custom_error_message='should have "mean", "any" or "steps"'
    ),
]
