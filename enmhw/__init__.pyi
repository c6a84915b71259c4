# The public API. lazy_loader reads this list, and takes relative imports only.
# ruff: noqa: TID252

from .analysis import analyze
from .analysis.saving import save_analysis
from .codegen import Interpreter, Program
from .compiler import compile, generate, load_program
from .controller_file import load, save
from .errors import CheckError, EnmhwError, InputError, ToolError
from .evaluation import evaluate
from .evolution import evolve
from .executors import parallel, spread
from .hardware import build, connect, emulate, flash, generate_harness, verify
from .importers import import_network
from .minimization import minimize
from .network import Network, Neuron, Output, Port, Synapse
from .pictures.export import draw
from .pipeline import run
from .prediction import predict
from .profile import Profile, find_profile
from .ready_made import ready
from .reporting import report
from .reproduction import reproduce
from .robots import calibrate, check, drive
from .sim.dice import Dice
from .sim.task import Task
from .sim.tasks import task
from .stress import robustness

__all__ = [
    "CheckError",
    "Dice",
    "EnmhwError",
    "InputError",
    "Interpreter",
    "Network",
    "Neuron",
    "Output",
    "Port",
    "Profile",
    "Program",
    "Synapse",
    "Task",
    "ToolError",
    "analyze",
    "build",
    "calibrate",
    "check",
    "compile",
    "connect",
    "draw",
    "drive",
    "emulate",
    "evaluate",
    "evolve",
    "find_profile",
    "flash",
    "generate",
    "generate_harness",
    "import_network",
    "load",
    "load_program",
    "minimize",
    "parallel",
    "predict",
    "ready",
    "report",
    "reproduce",
    "robustness",
    "run",
    "save",
    "save_analysis",
    "spread",
    "task",
    "verify",
]
