"""Parameters that are packed structs. Unlike memory, they may be accessed at any offset."""

from collections.abc import Sequence

from guru.execute.isa.expansion import Expansion
from guru.execute.isa.table import Form
from guru.ptx.syntax import Address, Instruction, Operand, Register, Variable


def is_packed_parameter(form: Form, operands: Sequence[Operand]) -> bool:
    if form.definition.opcode not in ("ld", "st") or len(operands) != 2:
        return False
    address = operands[form.definition.opcode == "ld"]
    return (
        isinstance(address, Address)
        and isinstance(address.base, Variable)
        and address.base.space == "param"
        and address.offset % (form.type.bytes * form.vector) != 0
    )


def by_bytes(form: Form, instruction: Instruction) -> Expansion:
    x, is_load, type = Expansion(form, instruction), instruction.opcode == "ld", form.type
    address, values = x.address(x.operands(2)[is_load]), x.operands(2)[not is_load]
    whole, byte = x.scratch("b64"), x.scratch("b64")
    for index, value in enumerate(x.registers(values, form.vector)):
        first = address.offset + index * type.bytes
        x.emit(f"mov.{'b64' if is_load else type.name}", whole, 0 if is_load else value)
        for n in range(type.bytes):
            if is_load:
                x.emit("ld.param.u8", byte, Address(address.base, first + n))
                x.emit("bfi.b64", whole, byte, whole, 8 * n, 8)
            else:
                x.emit("shr.b64", byte, whole, 8 * n)
                x.emit("st.param.u8", Address(address.base, first + n), byte)
        if is_load and isinstance(value, Register):
            sign = "s" if type.kind == "signed" else "u"
            x.emit(f"cvt.{sign}{value.type.bits}.{sign}{type.bits}", value, whole)
    return x
