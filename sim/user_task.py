"""A user's own task, with checks on everything that it returns."""

import contextlib
import copy
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enmhw.errors import InputError, quoted
from enmhw.network import Network, Port
from enmhw.progress import log
from enmhw.sim.blame import blamed, definition_of, return_of
from enmhw.sim.episodes import Episodes, Keys
from enmhw.sim.task import Signals, Task
from enmhw.sim.user_file import task_class

_TRIAL_EPISODES, _TRIAL_STEPS = 37, 20  # no likely number of signals is 37, so a transposed array shows


def user_task(path: str, class_name: str, make: Callable[[type[Task]], Task]) -> Task:
    """Run the file, `make` its task, and try that for a few steps."""
    kind = task_class(path, class_name)
    with blamed(path, kind):
        task = make(kind)
    task.name = f"{path}:{class_name or kind.__name__}"
    return checked(task, Path(path).resolve())


def checked(task: Task, path: Path | None = None) -> Task:
    """A copy of a user's task that examines everything that it returns."""
    if isinstance(task, Checked):
        return task
    kind = type(task)
    twin: Checked = copy.copy(task)  # type: ignore[assignment]
    twin.__class__ = _with_checks(kind)
    twin.name, twin.origin = getattr(task, "name", _name_of(kind)), path
    twin.examine()
    return twin


@cache
def _with_checks(kind: type[Task]) -> type["Checked"]:
    return type(kind.__name__, (Checked, kind), {"kind": kind})


class Checked(Task):
    """Stands in front of a user's class."""

    kind: type[Task]
    origin: Path | None  # the file, if enmhw loaded it

    def reset(self, keys: Keys) -> Signals:
        steps = self.steps
        with self._blamed():
            observations = self.kind.reset(self, keys)
        if self.steps is not steps:
            raise self._fault(
                "reset", "changed `steps`, which is the length of an episode: count in another name"
            )
        self._playing, self._steps_played = np.ones(len(keys), bool), 0
        return self._array("reset", "observations", observations, len(self.inputs))

    def step(self, actions: Signals) -> tuple[Signals, Signals, NDArray[np.bool_]]:
        with self._blamed():
            result: Any = self.kind.step(self, actions)
        if not isinstance(result, tuple | list) or len(result) != 3:
            raise self._fault("step", "must return three things: observations, rewards and ended")
        self._steps_played += 1
        rewards, ended = (
            self._array("step", "rewards", result[1]),
            self._array("step", "ended", result[2]) != 0,
        )
        self._playing = self._playing & ~ended
        return self._array("step", "observations", result[0], len(self.inputs)), rewards, ended

    def architecture(self) -> Network:
        with self._blamed():
            return self.kind.architecture(self)

    def examine(self) -> None:
        for name in ("inputs", "outputs"):
            ports = getattr(self, name, None)
            if not isinstance(ports, tuple | list) or not ports or {type(p) for p in ports} != {Port}:
                raise self._fault(None, f"needs `{name}`, a tuple of enmhw.Port")
            setattr(self, name, tuple(ports))
        if not isinstance(steps := getattr(self, "steps", None), int | np.integer) or steps < 1:
            raise self._fault(None, "needs `steps`, the length of the longest episode, a whole number from 1")
        with self._blamed():
            self.layered(1, "tanh", recurrent=False)  # checks the names
            getattr(self, "check_rows", lambda: None)()
        self._try_out()

    def _try_out(self) -> None:
        """Play a few steps, and look for the mistakes that raise no exception."""
        some, others = self._random_actions(0), self._random_actions(1)
        played = self._play(some)
        if not np.array_equal(played, self._play(some)):
            _warn_of_chance(self.kind)
            return
        is_first = np.arange(_TRIAL_EPISODES) == 0
        if np.array_equal(played, self._play(np.where(is_first, some, others))) and not np.array_equal(
            played[:, 1:], self._play(np.where(is_first, others, some))[:, 1:]
        ):
            problem = "gives every episode the first one's actions: an output is a row, as in actions[0]"
            raise self._fault("step", problem)

    def _random_actions(self, seed: int) -> Signals:
        """As [step, output, episode]."""
        low, high = np.transpose([port.value for port in self.outputs])[..., np.newaxis]
        shape = min(self.steps, _TRIAL_STEPS), len(self.outputs), _TRIAL_EPISODES
        actions = np.random.default_rng(seed).uniform(low, high, shape)
        return np.where([[port.name in self.choices] for port in self.outputs], np.rint(actions), actions)

    def _play(self, actions: Signals) -> Signals:
        """All observations and rewards, with a column for each episode."""
        trial = copy.copy(self)
        rows = [trial.reset(trial.keys(Episodes(_TRIAL_EPISODES))[:_TRIAL_EPISODES])]
        for each in actions:
            playing = trial._playing
            observations, rewards, _ = trial.step(each[:, : len(playing)].copy())
            rows += [observations * trial._playing, rewards * playing]
            if not trial._playing.any():
                break
        return np.vstack(rows)

    def __copy__(self) -> "Checked":
        other = object.__new__(type(self))
        vars(other).update(self.__getstate__() or {})  # type: ignore[call-overload]
        return other

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process runs the user's file for itself."""
        kind = (str(self.origin), self.name.rpartition(":")[2]) if self.origin else self.kind
        return _blank, (kind,), self.__getstate__()

    def _array(self, method: str, what: str, given: Any, rows: int | None = None) -> Signals:
        """Episodes that have ended may hold anything, and one number may stand for all episodes."""
        count = len(self._playing)
        try:
            array = np.array(given, np.float64 if given is not None else "no number")
        except (TypeError, ValueError):
            problem = f"returned {what} that are not numbers, or whose rows differ in length"
            raise self._fault(method, problem) from None
        if rows is None and array.shape not in ((), (count,)):
            raise self._fault(
                method, f"returned {what} of the shape {array.shape}, not one for each of {count} episodes"
            )
        if rows is not None and array.shape != (rows, count):
            layout = f"{(rows, count)}: a row for each input and a column for each episode"
            raise self._fault(method, f"returned {what} of the shape {array.shape}, not {layout}")
        if array.ndim == 0:
            array = np.full(count, array)
        if not (finite := np.isfinite(array)).all():
            if len(faults := np.argwhere(~finite & self._playing)):
                place = f"the input {quoted(self.inputs[faults[0][0]].name)}" if rows else what
                when = f", at step {self._steps_played}" if method == "step" else ""
                raise self._fault(method, f"returned {array[tuple(faults[0])]} in {place}{when}")
            array[~finite] = 0
        return array

    def _fault(self, method: str | None, problem: str) -> InputError:
        function = getattr(self.kind, method) if method else None
        if function and function.__module__.startswith("enmhw.") and hasattr(self, "kernels"):
            function = self.kernels()[method == "step"].__wrapped__
        place = return_of(function) if function else definition_of(self.kind)
        return InputError(f"{place}: {self.kind.__name__}{'.' + method if method else ''} {problem}")

    def _blamed(self) -> contextlib.AbstractContextManager[None]:
        return blamed(_file_of(self.kind), self.kind)


@cache
def _warn_of_chance(kind: type[Task]) -> None:
    log.warning(
        f"{definition_of(kind)}: {kind.__name__} plays the same episode differently each time, so a seed "
        "may not repeat its result. Draw random numbers from enmhw.Dice(keys)."
    )


def _name_of(kind: type[Task]) -> str:
    """What a command would call it, so that `--task` finds the settings that a script saved."""
    file = Path(_file_of(kind))
    return f"{file.name}:{kind.__name__}" if file.suffix == ".py" else kind.__name__


def _file_of(kind: type[Task]) -> str:
    return getattr(sys.modules.get(kind.__module__), "__file__", None) or ""


def _blank(kind: type[Task] | tuple[str, str]) -> Task:
    return object.__new__(_with_checks(task_class(*kind) if isinstance(kind, tuple) else kind))
