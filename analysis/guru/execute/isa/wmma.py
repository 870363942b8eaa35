"""`wmma`. Its fragments are opaque, so they are laid out as those of `mma` are."""

from dataclasses import replace

from guru.execute.isa.expansion import LANE, Expansion
from guru.execute.isa.fragments import Fragment, per_register, shape_of
from guru.execute.isa.matrices import emit_product, fragments_of
from guru.execute.isa.table import ROUNDING, Form, Unsupported, define
from guru.execute.state import Kind
from guru.ptx.syntax import Address, Operand, Register, Variable
from guru.ptx.types import TYPES

_SQUARE = "m16n16k16|m8n32k16|m32n8k16"
# Each family's shapes, the types of its factors, and those of its accumulators.
_FAMILIES = (
    (_SQUARE, "f16", "f16 f32"),
    (_SQUARE, "bf16", "f32"),
    (_SQUARE, "u8 s8", "s32"),
    ("m16n16k8", "tf32", "f32"),
    ("m8n8k4", "f64", "f64"),
    ("m8n8k32", "u4 s4", "s32"),
    ("m8n8k128", "b1", "s32"),
)
_SPACES = "global|shared|shared::cta"
_HALF_FACTOR_REGISTERS = 8  # whatever the shape; the GPU holds some elements more than once


def _fragment(form: Form) -> Fragment:
    m, n, k = shape_of(form)
    if form.choice("c|d"):
        return Fragment.accumulator(form.type, m, n)
    return Fragment.factor(form.type, m if "a" in form else n, k)


def _registers(
    x: Expansion, operand: Operand, fragment: Fragment, is_factor: bool
) -> tuple[Operand, ...]:
    is_repeated = is_factor and fragment.type.name == "f16"
    return x.registers(operand, _HALF_FACTOR_REGISTERS if is_repeated else fragment.registers)


class _Walker:
    """The addresses of a lane's elements. Lines are what lies side by side in memory."""

    def __init__(self, x: Expansion, fragment: Fragment, address: Address, stride: Operand | None):
        self._x, self._fragment, bits = x, fragment, fragment.type.bits
        self.rows_are_lines = ("row" in x.form) != ("b" in x.form)
        if stride is None:
            stride = fragment.columns if self.rows_are_lines else fragment.rows
        if bits < 8 and not self.rows_are_lines:
            raise Unsupported("needs .row for A and .col for B, with elements this small")
        self.space = x.form.choice(_SPACES) or ""
        base = address.base or 0
        if isinstance(base, Variable):
            self.space = self.space or base.space
        is_narrow = isinstance(base, Register) and base.type.bits < 64
        self._type = "u32" if is_narrow else "u64"
        self._multiply_add = "mad.lo.u32" if is_narrow else "mad.wide.u32"
        self._line_bytes = x.compute("shr.u32", x.compute("mul.lo.u32", stride, bits), 3)
        g, t = x.compute("shr.u32", LANE, 2), x.compute("and.b32", LANE, 3)
        if self.rows_are_lines:
            line, along, along_bytes = g, t, fragment.run * bits // 8
        else:
            line, along, along_bytes = x.compute("mul.lo.u32", t, fragment.run), g, bits // 8
        start = x.compute(f"add.{self._type}", base, address.offset)
        start = x.compute(self._multiply_add, along, along_bytes, start)
        self._start = x.compute(self._multiply_add, line, self._line_bytes, start)
        self._cursor = x.scratch(self._type)

    def address_of(self, element: int) -> Address:
        line, along = self._fragment.place(0, element)[:: 1 if self.rows_are_lines else -1]
        self._x.emit(self._multiply_add, self._cursor, line, self._line_bytes, self._start)
        return Address(self._cursor, along * self._fragment.type.bits // 8)


def move(x: Expansion) -> None:
    is_load, fragment = "load" in x.form, _fragment(x.form)
    first, second, *stride = x.operands(2, 3)
    vector, address = (first, second) if is_load else (second, first)
    registers = _registers(x, vector, fragment, bool(x.form.choice("a|b")))
    walker = _Walker(x, fragment, x.address(address), stride[0] if stride else None)
    count, bits, piece = per_register(fragment.type), fragment.type.bits, x.scratch()
    verb = f"{'ld' if is_load else 'st'}.{walker.space}"
    order = 1 if is_load else -1
    for index, register in enumerate(registers[: fragment.registers]):
        if walker.rows_are_lines or count == 1:
            x.emit(
                f"{verb}.b{max(bits, 32)}", *(register, walker.address_of(index * count))[::order]
            )
            continue
        whole = x.compute("mov.b32", 0 if is_load else register)
        for part in range(count):
            if not is_load:
                x.emit("bfe.u32", piece, whole, part * bits, bits)
            x.emit(f"{verb}.u{bits}", *(piece, walker.address_of(index * count + part))[::order])
            if is_load:
                x.emit("bfi.b32", whole, piece, whole, part * bits, bits)
        if is_load:
            x.emit("mov.b32", register, whole)
    for index in range(fragment.registers, len(registers)):
        x.emit("mov.b32", registers[index], registers[index % fragment.registers])


def multiply(x: Expansion) -> None:
    form = x.form
    if len(form.types) == 2:
        form = replace(form, types=(form.types[0], TYPES["f16"], TYPES["f16"], form.types[1]))
    operands = [
        _registers(x, operand, fragment, name in "AB")[: fragment.registers]
        for name, operand, fragment in zip("DABC", x.operands(4), fragments_of(form), strict=True)
    ]
    emit_product(x, form, *operands)


for _shapes, _factors, _sums in _FAMILIES:
    _common = f"sync {{aligned}} {_shapes} row|col"
    for _what, _types in (("load a|b", _factors), ("load c", _sums), ("store d", _sums)):
        define(f"wmma {_what} {_common} {{{_SPACES}}} T", "", None, Kind.COLLECTIVE, move, T=_types)
    _syntax = f"wmma mma {_common} row|col"
    if _factors == "f16":
        define(f"{_syntax} D C", "", None, Kind.COLLECTIVE, multiply, D=_sums, C=_sums)
    else:
        _syntax += f" {{satfinite}} {{xor|and}} {{popc}} {{{ROUNDING}}} D A B C"
        define(
            _syntax, "", None, Kind.COLLECTIVE, multiply, D=_sums, A=_factors, B=_factors, C=_sums
        )
