"""Gives each instruction of a linked kernel its program counter, and each value its place."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import final

import networkx as nx
import numpy as np

from guru.errors import GuruError
from guru.execute.addresses import align_up
from guru.execute.decoded import AddressOf, Atom, Decoded, Located, Parameter
from guru.execute.frames import Frame
from guru.execute.linking import DecodedFunction, Linkage
from guru.execute.registers import POOLS, Allocation, pool_of
from guru.execute.spinning import polling_blocks, synchronising_functions
from guru.execute.state import (
    LaunchConstants,
    Place,
    Warp,
)
from guru.execute.variables import ModuleData, SharedLayout, pack
from guru.native.records import HOST_LINE_BYTES
from guru.ptx.syntax import Not, Register, Variable
from guru.ptx.types import Type

RECURSION_BYTES = 16 << 10  # the stack that a recursive kernel gets beyond one pass through it
MAX_STACK_BYTES = 512 << 10
MAX_PARAMETER_BYTES = 32764


@final
@dataclass(eq=False)
class LoweredFunction:
    source: DecodedFunction
    allocation: Allocation
    frame: Frame
    pcs: list[int]  # by position in `source.decoded`
    polling: set[int]

    @cached_property
    def value_types(self) -> dict[Register, Type]:
        """What each register holds. Many compilers declare floats and integers alike as bits."""
        types = {register: register.type for register in self.allocation.registers}
        for decoded in self.source.decoded:
            for type, (atom, *others) in (*decoded.results, *decoded.inputs):
                if not isinstance(atom, Register) or others:
                    continue
                if types[atom].kind == "bits" and type.bits == atom.type.bits:
                    types[atom] = type
        return types


@dataclass(frozen=True)
class Origin:
    """The PTX behind one program counter."""

    function: LoweredFunction
    position: int

    @property
    def decoded(self) -> Decoded:
        return self.function.source.decoded[self.position]

    @property
    def is_written(self) -> bool:
        """False for the return that the end of a function implies."""
        return self.position < len(self.function.pcs) - 1


class Code:
    """One kernel with the functions that it calls, laid out for any launch."""

    def __init__(self, linkage: Linkage, data: ModuleData) -> None:
        linkage.check()
        self.linkage, self.kernel, self.data = linkage, linkage.kernel, data
        self.origins: list[Origin] = []
        self._synchronising = synchronising_functions(linkage)
        self.functions = {s.function.name: self._number(s) for s in linkage.callees_first}
        self.entry = self.functions[self.kernel.name].pcs[0]
        self.lines = [origin.decoded.instruction.line for origin in self.origins]
        decoded = [origin.decoded for origin in self.origins]
        self.opcodes = {each.instruction.opcode for each in decoded}
        # By program counter, what an instruction's first access does: the one that may be global.
        firsts = [each.accesses[0] if each.accesses else None for each in decoded]
        self.reads = np.array([bool(first and first.reads_memory) for first in firsts])
        self.writes = np.array([bool(first and first.writes_memory) for first in firsts])
        self.is_written = np.array([origin.is_written for origin in self.origins])
        self._lay_out_registers()
        self._lay_out_variables()
        self.stack_bytes = self._deepest_stack()

    def _number(self, source: DecodedFunction) -> LoweredFunction:
        allocation = Allocation(source)
        pcs = [0] * len(source.decoded)
        polling = polling_blocks(source, self._synchronising)
        function = LoweredFunction(source, allocation, Frame(source, allocation), pcs, polling)
        blocks = (source.cfg.blocks[index] for index in source.cfg.order)
        for position in (*(p for block in blocks for p in block.instructions), len(pcs) - 1):
            pcs[position] = len(self.origins)
            self.origins.append(Origin(function, position))
        return function

    def _lay_out_registers(self) -> None:
        allocations = [function.allocation for function in self.functions.values()]
        sizes = {pool: max(a.pool_sizes[pool] for a in allocations) for pool in POOLS}
        self._first_numbers = dict(zip(POOLS, accumulate(sizes.values(), initial=0), strict=False))
        self.register_count = sum(sizes.values())
        self._pool_offsets: dict[Place, int] = {}
        end = Warp.dtype.itemsize
        for pool, size_bytes in POOLS.items():
            self._pool_offsets[pool] = end
            end = align_up(end + sizes[pool] * size_bytes, HOST_LINE_BYTES)
        self.warp_bytes = end

    def _lay_out_variables(self) -> None:
        self.parameters, self.parameter_bytes = pack(self.kernel.params)
        if self.parameter_bytes > MAX_PARAMETER_BYTES:
            raise self._refusal(f"has more than {MAX_PARAMETER_BYTES} bytes of parameters")
        variables = sorted(self.linkage.variables, key=lambda variable: variable.line)
        self.shared = SharedLayout([v for v in variables if v.space == "shared"])
        self._fixed_offsets = self.parameters | self.shared.addresses
        for variable in variables:
            if variable.space in ("global", "const"):
                self.data.address_of(variable)

    def _deepest_stack(self) -> int:
        groups = nx.condensation(self.linkage.calls)
        depths: dict[int, int] = {}
        for group in reversed(list(nx.topological_sort(groups))):
            own = sum(self.functions[n].frame.stride_bytes for n in groups.nodes[group]["members"])
            depths[group] = own + max((depths[callee] for callee in groups[group]), default=0)
        deepest = max(depths.values())
        if deepest > MAX_STACK_BYTES:
            raise self._refusal(f"needs more than {MAX_STACK_BYTES >> 10} KiB of local memory")
        return deepest + RECURSION_BYTES * (not nx.is_directed_acyclic_graph(self.linkage.calls))

    def _refusal(self, cause: str) -> GuruError:
        return GuruError(f"{self.kernel.name} {cause}", self.kernel.path, self.kernel.line)

    def register_number(self, function: LoweredFunction, register: Register) -> int:
        """Its place in the compact file, counting through all the pools."""
        return self._first_numbers[pool_of(register)] + function.allocation.slots[register]

    def locate(self, function: LoweredFunction, atom: Atom) -> Located:
        match atom:
            case Located():
                return atom
            case Register():
                pool, slot = pool_of(atom), function.allocation.slots[atom]
                return Located(pool, self._pool_offsets[pool] + POOLS[pool] * slot)
            case Not(Register() as register):
                return Located(Place.NOT_PREDICATE, self.locate(function, register).word)
            case Parameter(variable, offset):
                start = LaunchConstants.dtype.itemsize + self.parameters[variable]
                return Located(Place.CONSTANT, start + offset)
            case AddressOf(Variable() as variable, offset) if variable in function.frame.offsets:
                place = Place.IMMEDIATE if function.source.function.is_kernel else Place.FRAME
                return Located(place, function.frame.offsets[variable] + offset)
            case AddressOf(Variable() as variable, offset) if variable in self._fixed_offsets:
                return Located(Place.IMMEDIATE, self._fixed_offsets[variable] + offset)
        assert isinstance(atom, AddressOf)
        return Located(Place.IMMEDIATE, self.data.address_of(atom.symbol) + atom.offset)
