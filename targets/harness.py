"""The sources of a controller together with the harness that answers for it."""

from importlib import resources

from enmhw.codegen import Program, emit_arduino, emit_c, emit_micropython, render
from enmhw.targets import protocol
from enmhw.targets.layout import Layout
from enmhw.targets.robots.firmware import stands_alone, template_values

Sources = dict[str, str]

NAME = "controller"
SKETCH = "examples/Verify"
CONTROLLER_MODULE, HARNESS_MODULE = "enmhw_controller", "enmhw_harness"
MODULES = (CONTROLLER_MODULE, HARNESS_MODULE)
#: Each build has a file of one of these names, and no other project does.
OWN_NAMES = ("harness_layout.h", f"{HARNESS_MODULE}.py")
SERVE = f"import {HARNESS_MODULE}; {HARNESS_MODULE}.serve()"
MAIN_PY = f"# Written by enmhw flash.\n{SERVE}\n"


def template(path: str) -> str:
    """A file of firmware_templates that needs no filling in."""
    return resources.files("enmhw.firmware_templates").joinpath(path).read_text("utf-8")


def _render(path: str, program: Program, **values: object) -> str:
    return render(path, program=program, layout=Layout(program), version=protocol.VERSION, **values)


def c_harness(program: Program, name: str) -> Sources:
    """For the C that was generated under this name."""
    return {
        "harness.h": template("harness/harness.h"),
        "harness.c": template("harness/harness.c"),
        "harness_layout.h": _render("harness/harness_layout.h.j2", program, name=name),
    }


def portable_c(program: Program, driver: str | None = None) -> Sources:
    """Everything of a C image but the chip's glue, which board.h declares.

    If the program is for a robot with this `driver`, that robot's loop is the main one.
    """
    shared = {**emit_c(program, NAME), **c_harness(program, NAME), "board.h": template("harness/board.h")}
    if not stands_alone(program, driver):
        return shared | {"harness_main.c": template("harness/harness_main.c")}
    return shared | {
        "robot.h": template("robot/robot.h"),
        "robot_layout.h": _render("robot/robot_layout.h.j2", program, **template_values(program)),
        "robot_main.c": template("robot/robot_main.c"),
        "robot_driver.c": template(f"robot/{driver}.c"),
    }


def arduino_library(program: Program, name: str = NAME, baud: int = 115200) -> Sources:
    """The generated library. Its example sketches include the harness, and an Uno robot's own firmware."""
    sketch = {
        "Verify.ino": render("harness/Verify.ino.j2", name=name, baud=baud),
        **c_harness(program, name),
    }
    library = emit_arduino(program, name) | _inside(SKETCH, sketch)
    if stands_alone(program, "atmega328p"):
        glue = f"#define BOARD_BAUD {baud}\n{template('boards/atmega.c')}"
        robot = {
            "Robot.ino": template("robot/Robot.ino"),
            "board.c": glue,
            **portable_c(program, "atmega328p"),
        }
        library |= _inside("examples/Robot", robot)
    return library


def _inside(folder: str, sources: Sources) -> Sources:
    return {f"{folder}/{name}": text for name, text in sources.items()}


def micropython(program: Program) -> Sources:
    controller = f"{CONTROLLER_MODULE}.py"
    robot = template_values(program) if stands_alone(program, "alvik") else {"robot": None}
    return {
        controller: emit_micropython(program, CONTROLLER_MODULE)[controller],
        f"{HARNESS_MODULE}.py": _render("harness/enmhw_harness.py.j2", program, **robot),
        "main.py": MAIN_PY,
    }
