"""From a float network to source code, at the cheapest precision that is good enough."""

from enmhw.compiler.compiled import Accuracy, Compiled, compile
from enmhw.compiler.programs import as_program, load_either, load_program
from enmhw.compiler.sources import Language, generate, module_name

__all__ = [
    "Accuracy",
    "Compiled",
    "Language",
    "as_program",
    "compile",
    "generate",
    "load_either",
    "load_program",
    "module_name",
]
