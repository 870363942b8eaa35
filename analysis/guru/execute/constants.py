"""The operands that are not registers: special registers, and numbers in the text."""

import struct

import numpy as np

from guru.execute.decoded import AddressOf, Atom, Located
from guru.execute.isa.table import Unsupported
from guru.execute.state import LaunchConstants, Place, ThreadNumbers, Warp
from guru.ptx.syntax import Real, Variable
from guru.ptx.types import TYPES, Type

# A cooperative launch finds the state of its grid-wide barrier through %envreg1 and %envreg2.
GRID_WORKSPACE = Variable("the grid's barrier", "global", TYPES["b32"], 0, (4,), align=8)
# The shared memory that the system keeps for itself. Cooperative groups have their scratch there.
RESERVED_SHARED = Variable("reserved shared memory", "shared", TYPES["b8"], 0, (1024,), align=16)
_RESERVED_OFFSETS = {"begin": 0, "0": 0, "1": 64, "end": 1024, "cap": 1024}


def _specials() -> dict[str, Atom]:
    in_warp = ("ctaid_x", "ctaid_y", "ctaid_z", "smid", "warpid", "clock", "globaltimer")
    found: dict[str, Located] = {}
    for place, record, names in (
        (Place.WARP, Warp, in_warp),
        (Place.THREAD, ThreadNumbers, ThreadNumbers.layouts),
        (Place.CONSTANT, LaunchConstants, LaunchConstants.layouts),
    ):
        for name in names:
            spelling = f"{name[:-2]}.{name[-1]}" if name[-2] == "_" else name
            found[f"%{spelling}"] = Located(place, record.offset_of(name))
    found["%clock64"], found["%globaltimer_lo"] = found["%clock"], found["%globaltimer"]
    for name in ("%clock", "%globaltimer"):
        found[f"{name}_hi"] = Located(Place.WARP, found[name].word + 4)
    zero, one = Located(Place.IMMEDIATE, 0), Located(Place.IMMEDIATE, 1)
    for axis in "xyz":  # in a launch without clusters, each thread block is its own
        found[f"%clusterid.{axis}"] = found[f"%ctaid.{axis}"]
        found[f"%nclusterid.{axis}"] = found[f"%nctaid.{axis}"]
        found[f"%cluster_ctaid.{axis}"], found[f"%cluster_nctaid.{axis}"] = zero, one
    found["%cluster_ctarank"], found["%cluster_nctarank"] = zero, one
    return {
        **found,
        **{f"%envreg{n}": zero for n in range(32)},
        "%envreg2": AddressOf(GRID_WORKSPACE),
        **{
            f"%reserved_smem_offset_{name}": AddressOf(RESERVED_SHARED, at)
            for name, at in _RESERVED_OFFSETS.items()
        },
    }


SPECIAL_REGISTERS = _specials()


def literal_bits(value: int | Real, type: Type) -> int:
    """A number in the text, as the bits of the type that its use gives it."""
    if type.kind == "predicate":
        return int(value != 0)
    if isinstance(value, int):
        if type.kind != "float" or type.name not in ("f32", "f64"):
            return value % (1 << type.bits)
        value = Real(float(value))
    if type.bits == 64 and (type.kind == "float" or value.single_bits is None):
        return int.from_bytes(struct.pack("<d", value.value), "little")
    if value.single_bits is not None and type.bits >= 32:
        return value.single_bits
    if type.bits != 32 and type.name != "f16":
        raise Unsupported(f"cannot take {value.value} as a .{type}")
    with np.errstate(over="ignore"):
        return int(np.array(value.value).astype(f"f{type.bytes}").view(f"u{type.bytes}"))
