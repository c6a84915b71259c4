"""Finds a task by its name."""

import dataclasses
import re
from importlib import import_module
from pathlib import PurePath
from typing import Any, Protocol

from enmhw import files
from enmhw.errors import InputError, check_choice, quoted
from enmhw.network import Network
from enmhw.profile import Profile
from enmhw.sim.recorded_task import Mimicry
from enmhw.sim.task import Task
from enmhw.sim.user_task import checked, user_task

# A world is imported only when it is asked for, since that loads Numba and its kernels.
BUILT_IN = {
    "homing": ("homing", "Homing"),
    "avoid": ("avoid", "Avoid"),
    "foraging": ("foraging", "Foraging"),
    "foraging-position": ("foraging", "ForagingPosition"),
    "counting": ("foraging", "Counting"),
    "delayed-xor": ("logic", "DelayedXor"),
    "pursuit": ("pursuit", "Pursuit"),
}
_OWN = ("FILE.py", "FILE.csv", "gym:ID")  # for messages
ON_WHEELS = ("homing", "avoid")
_PARITY = re.compile(r"(even-)?parity-([0-9]{1,9})", re.IGNORECASE)
_PYTHON = re.compile(r"(.+\.py)(?::(\w*))?", re.DOTALL)


class NamesTask(Protocol):
    """A network or a program."""

    @property
    def task(self) -> str | None: ...

    @property
    def task_settings(self) -> dict[str, Any]: ...


def task(name: str, /, **settings: Any) -> Task:
    """The task of this name, with any settings changed from their defaults."""
    changes = {key: settings.pop(key) for key in list(settings) if _varies(key)}
    world = _unvaried(name, settings)
    if not changes and not getattr(world, "vary", 0):
        return world
    from enmhw.sim.variation import Varied

    return Varied(world, **changes)


def _varies(setting: str) -> bool:
    return setting.partition("_")[0] == "vary"


def _unvaried(name: str, settings: dict[str, Any]) -> Task:
    if name.lower().startswith("gym:"):
        from enmhw.sim.gym_task import gym_task

        return gym_task(name[len("gym:") :].strip(), settings)
    if in_file := _PYTHON.fullmatch(name):
        return user_task(in_file[1], in_file[2] or "", lambda kind: configured(kind, name, settings))
    if _is_table(name):
        from enmhw.sim.csv_task import CsvTask

        return CsvTask(name, settings)
    if name.lower().endswith((".xlsx", ".xls", ".ods", ".numbers")):
        raise InputError(f'{name}: enmhw reads no workbooks. Save the sheet as "CSV UTF-8".')
    if parity := _PARITY.fullmatch(name):
        from enmhw.sim.worlds.logic import Parity

        if settings:
            raise InputError(f"task {name} has no settings")
        return Parity(int(parity[2]), even=bool(parity[1]))
    check_choice("task", name.lower(), [*BUILT_IN, "parity-4", "even-parity-4", *_OWN])
    module, class_name = BUILT_IN[name.lower()]
    return configured(getattr(import_module(f"enmhw.sim.worlds.{module}"), class_name), name, settings)


def task_for(controller: NamesTask) -> Task | None:
    """The task that a controller names, if it names one."""
    return None if controller.task is None else resolve(None, controller)


def resolve(given: Task | str | None, controller: NamesTask | None = None, /, **settings: Any) -> Task:
    """The task that a caller gave, or else the controller's own. Naming the latter keeps its settings."""
    if isinstance(given, Task):
        return given if type(given).__module__.startswith("enmhw.") else checked(given)
    if isinstance(given, type):
        raise InputError(f"give an instance of the task, as in {given.__name__}(), not its class")
    if controller is not None and controller.task is not None:
        given = given or _as_data(controller.task)
        if _family(given) in (_family(controller.task), _family(controller.task).rpartition(":")[0]):
            settings = controller.task_settings | settings
    if given is None:
        raise InputError("the controller names no task: give one with --task")
    return task(given, **settings)


def _as_data(name: str) -> str:
    """A name from a file, which must not make code run. Gymnasium imports the module in `gym:module:Env`."""
    if _PYTHON.fullmatch(name) or (name.lower().startswith("gym:") and name.count(":") > 1):
        raise InputError(
            f"the controller's task {quoted(name)} is code, which runs only if you name it with --task"
        )
    return name


def _is_table(name: str) -> bool:
    return name.lower().endswith((".csv", ".tsv", ".txt", ".log"))


def _family(name: str) -> str:
    """Names that share their settings: all tables, and a Python file from any folder."""
    return "table" if _is_table(name) else PurePath(name).name.lower()


def is_built_in(task: Task) -> bool:
    """Whether its name and settings say all about it, as they do not of a user's table or class."""
    return task.name in BUILT_IN or bool(_PARITY.fullmatch(task.name)) or task.name.startswith("gym:")


def is_about_robots(task: Task) -> bool:
    """Whether it is one of the tasks on wheels, or varies as they can."""
    return task.name in ON_WHEELS or any(map(_varies, task.settings))


def as_met(task: Task | None, robot: Profile | None) -> Task | None:
    """A robot's program meets a task through that robot's sensors and wheels, if a robot can play it."""
    if task is None or robot is None:
        return task
    from enmhw.sim.embodiment import embodied  # loads Numba

    return embodied(task, robot)


def bound_to(network: Network, task: Task) -> Network:
    """The network, naming this task, so that later stages judge it there."""
    if isinstance(task, Mimicry) or (network.task, network.task_settings) == (task.name, task.settings):
        return network
    period = task.period or network.period
    return dataclasses.replace(
        network, task=task.name, task_settings=task.settings, period=period, precision=None
    )


def configured(kind: type[Task], name: str, settings: dict[str, Any]) -> Task:
    known: list[str] = (
        [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    )
    if settings and not known:
        raise InputError(f"task {name} has no settings: those are the fields of a @dataclass")
    for key in settings:
        check_choice(f"{name} setting", key, known)
        if str(settings[key]).lower() == "nan":  # as a goal, no fitness would fall short of it
            raise InputError(f"task {name}: {key} is NaN, but should be a number")
    return files.parse(kind, settings, f"task {name}") if settings else kind()
