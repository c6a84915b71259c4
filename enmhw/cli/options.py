"""Arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from enmhw.errors import InputError, quoted

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from enmhw.network import Network
    from enmhw.sim.task import Task

File = Annotated[Path, Argument(metavar="FILE", help="A controller file.", show_default=False)]
OutputFile = Annotated[Path, Option("-o", "--output", metavar="FILE", help="The file to write.")]
OutputFolder = Annotated[Path, Option("-o", "--output", metavar="DIR", help="The folder to write into.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="The same seed gives the same result.")]
TaskName = Annotated[
    str | None,
    Option("--task", metavar="TASK", help="In place of FILE's own. A .py task must always be given."),
]
ROBOT = Option("--robot", metavar="R", help="A robot that `enmhw robots` lists, or a profile's file.")
Robot = Annotated[str | None, ROBOT]
ProofTarget = Annotated[
    str | None,
    Option(
        "--target",
        metavar="T",
        help="One that `enmhw targets` lists, or a board's TOML file. "
        "[default: microbit; with --port, the robot's]",
    ),
]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Tolerance = Annotated[
    float | None,
    Option(metavar="SHARE", help="The output error allowed, as a share of its range. [default: 0.02]"),
]
Optimize = Annotated[Literal["speed", "size"], Option(help="Spend flash on speed, or save it.")]
TaskArgument = Annotated[
    str,
    Argument(
        metavar="TASK",
        help="For example homing, gym:CartPole-v1, my.py:MyTask or my.csv.",
        show_default=False,
    ),
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Change a setting of the task. May be repeated."),
]
EvolutionMethod = Annotated[
    Literal["ga", "structural", "structural-paper", "paper", "add-delete", "size-penalty"],
    Option("--method", case_sensitive=False, help="How to evolve."),
]
Generations = Annotated[
    int | None, Option(metavar="N", help="Stop after this many. [default: 20000, or fewer on a slow task]")
]
Keep = Annotated[float | None, Option(metavar="SHARE", help="The share of fitness to keep. [default: 0.98]")]
MaxParams = Annotated[
    int | None, Option(metavar="N", help="Instead of --keep: the fittest network of at most this size.")
]
Effort = Annotated[float, Option(metavar="X", help="Scales how long the minimizer searches.")]
Workers = Annotated[int | None, Option(metavar="N", help="Spread the work over this many processes.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Instead of --workers: spread it over this Dask cluster.")
]


def parse_settings(settings: list[str] | None, option: str = "--set") -> dict[str, str]:
    parsed = {}
    for setting in settings or ():
        name, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"{option} takes NAME=VALUE, not {quoted(setting)}")
        parsed[name.strip().lower().replace("-", "_")] = value.strip()
    return parsed


def search_executor(workers: int | None, scheduler: str | None) -> "AbstractContextManager[object]":
    """A search stays in one process unless asked, since a user's task may not bear running twice at once."""
    from enmhw.executors import parallel

    return parallel(1 if workers is None and scheduler is None else workers, scheduler)


def task_of(
    network: "Network | None", name: str | None, settings: list[str] | None, robot: str | None = None
) -> "Task":
    from enmhw.compiler.for_robot import task_on

    return task_on(robot, name, network, **parse_settings(settings))
