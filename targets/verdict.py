"""The result of a verification, for people, for JSON and for JUnit."""

import re
from dataclasses import asdict, dataclass, field, replace
from typing import Any
from xml.etree import ElementTree

from enmhw.errors import CheckError, EnmhwError
from enmhw.targets.coverage import Reached
from enmhw.targets.faults import DeviceError
from enmhw.targets.mismatch import Difference

# What XML 1.0 cannot hold, even when escaped.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Instructions:
    """Counted by an emulator that keeps no time. An instruction takes at least one cycle."""

    most: int  # in one step
    steps: int  # that were counted


@dataclass
class Verdict:
    """It is true only if it passed, so `assert verdict` is safe."""

    ran_on: str
    digest: str
    seed: int
    open_loop_steps: int = 0
    closed_loop_steps: int = 0
    episodes: int = 0
    task: str | None = None  # None if there was no closed loop to run
    coverage: dict[str, Reached] = field(default_factory=dict)
    longest_step: float | None = None  # seconds, by the device's own timer
    instructions: Instructions | None = None
    period: float | None = None
    retries: int = 0
    difference: Difference | None = None
    fault: DeviceError | None = None

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"<{self.message}>"

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

    @property
    def steps(self) -> int:
        """Steps that were found equal."""
        return self.open_loop_steps + self.closed_loop_steps

    @property
    def outcome(self) -> str:
        return "mismatch" if self.difference else self.fault.outcome if self.fault else "passed"

    @property
    def message(self) -> str:
        if self.difference:
            return f"{self.difference} ({self.ran_on})"
        return str(self.fault or f"passed: {self.steps:,} steps are equal on {self.ran_on}")

    @property
    def error(self) -> EnmhwError | None:
        """What a caller that needs a pass should raise."""
        return CheckError(self.message) if self.difference else self.fault

    def to_data(self) -> dict[str, Any]:
        summary = {name: getattr(self, name) for name in ("passed", "outcome", "message", "steps")}
        details = asdict(replace(self, fault=None))
        del details["fault"]
        return summary | details

    def to_junit(self) -> str:
        """One test case. A wrong device is a failure, and a broken link is an error."""
        problem = None if self.error is None else "failure" if isinstance(self.error, CheckError) else "error"
        counts = {"failures": str(int(problem == "failure")), "errors": str(int(problem == "error"))}
        root = ElementTree.Element("testsuites")
        suite = ElementTree.SubElement(root, "testsuite", counts, name="enmhw verify", tests="1")
        case = ElementTree.SubElement(suite, "testcase", classname="enmhw.verify", name=self.ran_on)
        if problem:
            ElementTree.SubElement(case, problem, type=self.outcome, message=self.message)
        ElementTree.SubElement(case, "system-out").text = "\n".join(": ".join(row) for row in self.rows())
        ElementTree.indent(root)
        return _NOT_XML.sub("?", ElementTree.tostring(root, "unicode")) + "\n"

    def rows(self) -> list[tuple[str, str]]:
        """A short table."""
        rows = [("verdict", self.outcome), ("ran on", self.ran_on), ("program", self.digest[:16])]
        if not self.passed:
            return [*rows, ("equal until then", f"{self.steps:,} steps")]
        played = f"{self.closed_loop_steps:,} steps equal, in {self.episodes} episodes of {self.task}"
        rows.append(("open loop", f"{self.open_loop_steps:,} steps equal"))
        rows.append(("closed loop", played if self.task else "skipped: no task to play"))
        rows += [(kind, f"{reached} reached") for kind, reached in self.coverage.items()]
        return [*rows, ("longest step", self._timing()), ("retries", str(self.retries))]

    def _timing(self) -> str:
        if counted := self.instructions:
            return (
                f"{counted.most:,} instructions, the most that the emulator counted in {counted.steps} steps"
            )
        if self.longest_step is None:
            return "not timed: this device has no true timer"
        took = f"{self.longest_step * 1e6:,.0f} µs"
        if self.period is None:
            return took
        warning = ": TOO SLOW" if self.longest_step > self.period else ""
        return (
            f"{took}, {self.longest_step / self.period:.2%} of the {self.period * 1e3:g} ms period{warning}"
        )
