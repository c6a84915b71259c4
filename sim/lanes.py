"""Teaches Numba a SIMD value that holds one quantity for 32 episodes.

A kernel reads like NumPy code on rows, but each operation is one machine vector instruction (or a few), with
no loop, no temporary array and no reliance on the auto-vectoriser. LLVM fits the width to the processor.
"""

import itertools
import operator
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, overload_method, register_model, type_callable

from enmhw import kernels

LANES = 32

#: In a kernel: 32 floats, 32 unsigned 32-bit words, or 32 truth values.
Lanes: TypeAlias = Any
#: In a kernel: a pointer to consecutive `Lanes` of floats, read and written as `rows[index]`.
Rows: TypeAlias = Any
Function = TypeVar("Function", bound=Callable[..., Any])


def inline(function: Function) -> Function:
    """Compile a part of a kernel. It allocates nothing, so it counts no references."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(function, forceinline=True, error_model="numpy", **options))


def kernel(function: Function) -> Function:
    """Compile an entry point, cached on disk, that runs without the GIL."""
    return kernels.njit(function, nogil=True, error_model="numpy", _nrt=False)


def primitive(typer: Callable[..., Any]) -> Callable[..., Any]:
    """Define an operation in LLVM. Kernels call it without the first argument."""
    return cast(Callable[..., Any], intrinsic(typer))


class LanesType(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"Lanes({element})")


class RowsType(types.Type):
    def __init__(self) -> None:
        super().__init__("Rows")


FLOATS, WORDS, MASK = (LanesType(element) for element in (types.float32, types.uint32, types.boolean))
ROWS = RowsType()
_WORD = ir.IntType(32)
_VECTOR = {
    FLOATS: ir.VectorType(ir.FloatType(), LANES),
    WORDS: ir.VectorType(_WORD, LANES),
    MASK: ir.VectorType(ir.IntType(1), LANES),
}
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR[kind]))
register_model(RowsType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR[FLOATS].as_pointer())
)


def _convert(context: Any, builder: Any, value: Any, kind: Any, wanted: LanesType) -> Any:
    """Spread a scalar over all lanes, or change the type of lanes. Words count as signed here."""
    vector = _VECTOR[wanted]
    if not isinstance(kind, LanesType):
        first = builder.insert_element(
            vector(None), context.cast(builder, value, kind, wanted.element), _WORD(0)
        )
        return builder.shuffle_vector(first, first, _VECTOR[WORDS](None))
    if kind == wanted:
        return value
    if wanted == FLOATS:
        return (builder.uitofp if kind == MASK else builder.sitofp)(value, vector)
    return (builder.zext if kind == MASK else builder.fptosi)(value, vector)


def _common(kinds: tuple[Any, ...]) -> LanesType:
    if any(kind == FLOATS or isinstance(kind, types.Float) for kind in kinds):
        return FLOATS
    return MASK if all(kind in (MASK, types.boolean) for kind in kinds) else WORDS


def _define(functions: list[Any], arity: int, emitters: dict[LanesType, Any], result: Any = None) -> None:
    """Let `functions` take lanes mixed with scalars. An emitter gets a builder and converted operands."""

    def typer(*kinds: Any) -> Any:
        if any(isinstance(kind, LanesType) for kind in kinds) and _common(kinds) in emitters:
            return result or _common(kinds)
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        common = _common(signature.args)
        pairs = zip(values, signature.args, strict=True)
        return emitters[common](builder, *(_convert(context, builder, *pair, common) for pair in pairs))

    named = {1: lambda a: typer(a), 2: lambda a, b: typer(a, b)}[arity]  # Numba inspects the parameters
    for function in functions:
        type_callable(function)(lambda _: named)
        for kinds in itertools.product((LanesType, types.Number), repeat=arity):
            if LanesType in kinds:
                lower_builtin(function, *kinds)(lower)


def _instruction(name: str, *head: str, **options: Any) -> Any:
    return lambda builder, *operands: getattr(builder, name)(*head, *operands, **options)


def _llvm(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}"), operands)


def _float_function(name: str) -> dict[LanesType, Any]:
    return {FLOATS: lambda builder, x: _llvm(builder, f"{name}.v{LANES}f32", x.type, x)}


def _pick(comparison: str) -> dict[LanesType, Any]:
    return {FLOATS: lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)}


def _define_operators() -> None:
    def both_forms(name: str) -> list[Any]:
        return [getattr(operator, name), getattr(operator, f"i{name.rstrip('_')}")]

    for name in ("add", "sub", "mul"):  # "contract" lets a product and a sum fuse, and nothing else change
        _define(
            both_forms(name),
            2,
            {FLOATS: _instruction(f"f{name}", flags=["contract"]), WORDS: _instruction(name)},
        )
    for name in ("and_", "or_", "xor"):
        _define(both_forms(name), 2, dict.fromkeys((WORDS, MASK), _instruction(name)))
    for name, sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
        emitters = {FLOATS: _instruction("fcmp_ordered", sign), WORDS: _instruction("icmp_unsigned", sign)}
        _define([getattr(operator, name)], 2, emitters, MASK)
    _define(both_forms("truediv"), 2, {FLOATS: _instruction("fdiv")})
    _define(both_forms("lshift"), 2, {WORDS: _instruction("shl")})
    _define(both_forms("rshift"), 2, {WORDS: _instruction("lshr")})
    _define([operator.invert], 1, dict.fromkeys((WORDS, MASK), _instruction("not_")))
    _define([operator.neg], 1, {FLOATS: _instruction("fneg"), WORDS: _instruction("neg")})
    _define([np.minimum], 2, _pick("<"))
    _define([np.maximum], 2, _pick(">"))
    for function, name in ((abs, "fabs"), (np.sqrt, "sqrt"), (np.floor, "floor"), (np.rint, "rint")):
        _define([function], 1, _float_function(name))


_define_operators()


@type_callable(np.where)  # type: ignore[untyped-decorator]
def _type_where(_: Any) -> Any:
    return lambda mask, a, b: _common((a, b)) if mask == MASK else None


@lower_builtin(np.where, LanesType, types.Any, types.Any)  # type: ignore[untyped-decorator]
def _where(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pairs = zip(values[1:], signature.args[1:], strict=True)
    return builder.select(
        values[0], *(_convert(context, builder, *pair, signature.return_type) for pair in pairs)
    )


def _conversion(wanted: LanesType) -> Callable[..., Any]:
    def convert(_: Any, kind: Any) -> Any:
        return wanted(kind), lambda context, builder, _, values: _convert(
            context, builder, values[0], kind, wanted
        )

    return primitive(convert)


#: Convert a scalar or lanes by value.
floats, words = _conversion(FLOATS), _conversion(WORDS)


@primitive
def bits(_: Any, kind: Any) -> Any:
    """Read floats as words, or words as floats, bit for bit."""
    other = WORDS if kind == FLOATS else FLOATS
    return other(kind), lambda _, builder, __, values: builder.bitcast(values[0], _VECTOR[other])


@primitive
def _any(_: Any, mask: Any) -> Any:
    packed = ir.IntType(LANES)
    return types.boolean(MASK), lambda _, builder, __, values: builder.icmp_unsigned(
        "!=", builder.bitcast(values[0], packed), packed(0)
    )


overload_method(LanesType, "any")(lambda mask: lambda mask: _any(mask))


@primitive
def rows_of(_: Any, array: Any) -> Any:
    """The rows of a contiguous float32 array whose last axis has `LANES` entries."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.bitcast(
            context.make_array(array)(context, builder, *values).data, context.get_value_type(ROWS)
        )

    return ROWS(array), emit


def _cells(builder: Any, rows: Any, index: Any) -> list[Any]:
    """The address of each lane's cell, where each lane has a row index of its own."""
    base = builder.bitcast(rows, ir.FloatType().as_pointer())
    flat = builder.add(builder.mul(index, index.type([LANES] * LANES)), index.type(list(range(LANES))))
    return [builder.gep(base, [builder.extract_element(flat, _WORD(lane))]) for lane in range(LANES)]


def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    rows, index = values
    if signature.args[1] != WORDS:
        return builder.load(
            builder.gep(rows, [context.cast(builder, index, signature.args[1], types.intp)]), align=4
        )
    gathered = _VECTOR[FLOATS](None)
    for lane, cell in enumerate(_cells(builder, rows, index)):
        gathered = builder.insert_element(gathered, builder.load(cell), _WORD(lane))
    return gathered


def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    rows, index = values[:2]
    value = _convert(context, builder, values[2], signature.args[2], FLOATS)
    if signature.args[1] != WORDS:
        builder.store(
            value, builder.gep(rows, [context.cast(builder, index, signature.args[1], types.intp)]), align=4
        )
    else:
        for lane, cell in enumerate(_cells(builder, rows, index)):
            builder.store(builder.extract_element(value, _WORD(lane)), cell)
    return context.get_dummy_value()


type_callable(operator.getitem)(lambda _: lambda rows, index: FLOATS if rows == ROWS else None)
type_callable(operator.setitem)(lambda _: lambda rows, index, value: types.none if rows == ROWS else None)
lower_builtin(operator.getitem, RowsType, types.Any)(_load)
lower_builtin(operator.setitem, RowsType, types.Any, types.Any)(_store)
