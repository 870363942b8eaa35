"""Resolves the names in a function, and flattens its nested `{ }` scopes."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import final

from guru.errors import GuruError
from guru.ptx.parser import LabelStatement, Scope, Signature
from guru.ptx.syntax import (
    Address,
    Function,
    Group,
    Instruction,
    Label,
    Name,
    Not,
    Offset,
    Operand,
    Pair,
    Register,
    Selected,
    Variable,
    Vector,
)
from guru.ptx.types import TYPES

_NUMBERED = re.compile(r"(.*?)(\d{1,18})")
_SELECTOR = re.compile(r"b[0-7]{1,4}|h[0-3]{1,2}")
_COMPONENTS = {"x": 0, "y": 1, "z": 2, "w": 3, "r": 0, "g": 1, "b": 2, "a": 3}


@final
class _Names:
    """The names of one scope. The registers of `%r<N>` are made as they are first used."""

    def __init__(self, outer: "_Names | None", known: Mapping[str, Operand]) -> None:
        self.outer = outer
        self.known = dict(known)
        self.families: dict[str, Variable] = {}

    def declare(self, variable: Variable) -> None:
        if variable.count is not None:
            self.families[variable.name] = variable
        else:
            self.known[variable.name] = _instance(variable, variable.name)

    def find(self, name: str) -> Operand | None:
        if name not in self.known and (numbered := _NUMBERED.fullmatch(name)):
            # The family's own name may end in digits, as in `%r1<4>`.
            for cut in range(numbered.start(2), len(name)):
                family = self.families.get(name[:cut])
                if family and int(name[cut:]) < (family.count or 0):
                    self.known[name] = _instance(family, name)
                    break
        return self.known.get(name) or (self.outer and self.outer.find(name))

    def resolve(self, operand: Operand) -> Operand:
        match operand:
            case Name(text):
                name, dot, component = text.partition(".")
                found = self.find(name)
                if not dot:
                    return found or operand
                if isinstance(found, Vector) and _COMPONENTS.get(component, 9) < len(found.items):
                    return found.items[_COMPONENTS[component]]
                if isinstance(found, Register) and _SELECTOR.fullmatch(component):
                    return Selected(found, component)
            case Selected(inner, selector):
                return Selected(self.resolve(inner), selector)
            case Address(base, offset, more):
                base = None if base is None else self.resolve(base)
                return Address(base, offset, tuple(map(self.resolve, more)))
            case Vector(items) | Group(items):
                return type(operand)(tuple(map(self.resolve, items)))
            case Pair(first, second):
                return Pair(self.resolve(first), self.resolve(second))
            case Not(inner):
                return Not(self.resolve(inner))
            case Offset(base, amount, in_elements):
                base = self.resolve(base)
                if in_elements and isinstance(base, Variable):
                    amount *= base.type.bytes * base.vector
                return Offset(base, amount)
        return operand


def _instance(variable: Variable, name: str) -> Operand:
    if variable.space != "reg":
        return variable if variable.count is None else replace(variable, name=name, count=None)
    if variable.type.bits == 128:  # its instructions are decoded as those of a vector
        return Vector(tuple(Register(f"{name}.{half}", TYPES["b64"]) for half in ("lo", "hi")))
    if variable.vector == 1:
        return Register(name, variable.type)
    components = "xyzw" if variable.vector <= 4 else "01234567"
    return Vector(
        tuple(Register(f"{name}.{c}", variable.type) for c in components[: variable.vector])
    )


def build_function(
    signature: Signature, body: Scope, symbols: Mapping[str, Variable], path: Path, line: int
) -> Function:
    function = Function(
        signature.name,
        path,
        line,
        body.end_line,
        signature.is_kernel,
        signature.params,
        signature.results,
        directives=signature.directives,
    )
    names = _Names(None, symbols)
    for variable in (*signature.results, *signature.params):
        if variable.count is not None:
            raise GuruError(f"parameter {variable.name} cannot be numbered", path, variable.line)
        names.declare(variable)
        if variable.space == "reg":
            function.param_registers[variable] = names.known[variable.name]
    _flatten(body, names, function)
    return function


def _flatten(scope: Scope, outer: _Names, function: Function) -> None:
    labels: dict[str, Label] = {}
    for statement in scope.statements:
        if isinstance(statement, LabelStatement):
            if statement.name in labels:
                cause = f"label {statement.name} is defined twice"
                raise GuruError(cause, function.path, statement.line)
            labels[statement.name] = Label(statement.name)
    names = _Names(outer, labels)
    for statement in scope.statements:
        match statement:
            case Instruction(opcode, modifiers, operands, guard, line, end_line, text):
                operands = tuple(map(names.resolve, operands))
                guard = None if guard is None else names.resolve(guard)
                function.instructions.append(
                    Instruction(opcode, modifiers, operands, guard, line, end_line, text)
                )
            case LabelStatement(name, _, None):
                function.labels[labels[name]] = len(function.instructions)
            case LabelStatement(name, _, targets) if targets:
                function.branch_tables[labels[name]] = tuple(map(names.resolve, targets))
            case Scope():
                _flatten(statement, names, function)
            case list():
                for variable in statement:
                    names.declare(variable)
