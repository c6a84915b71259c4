"""The command line. A command parses, calls the API and prints; it imports the API only when it runs."""

import io
import os
import signal
import sys
from typing import Annotated

import typer

from enmhw.cli import boards, compiler, console, importing, research, robots, search
from enmhw.errors import EnmhwError, ToolError

app = typer.Typer(
    rich_markup_mode=None,  # plain help appears three times sooner
    pretty_exceptions_enable=False,
    add_completion=False,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for commands in (search, importing, compiler, boards, robots, research):
    app.add_typer(commands.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("enmhw"))
        raise typer.Exit


@app.callback()
def _before_any_command(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Evolve a neural controller, shrink it, compile it to firmware and verify it on the chip."""
    console.show_progress()


def main() -> None:
    # Termination unwinds like Ctrl-C, so that emulators end and drafts are removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Our matrices are small: idle BLAS threads would only take time from the simulator.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Output that is redirected is read back as UTF-8, whatever the system's own encoding.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    try:
        app(prog_name="enmhw")
    except EnmhwError as error:
        console.say(f"enmhw: {error}")
        sys.exit(error.exit_status)
    except OSError as error:  # such as a full disk under the temporary folder or standard output
        console.say(f"enmhw: {error.filename or 'the system refused'}: {error.strerror or error}")
        sys.exit(ToolError.exit_status)
    except MemoryError:
        console.say("enmhw: this job needs more memory than the computer has")
        sys.exit(ToolError.exit_status)
    finally:
        console.clear_status()
