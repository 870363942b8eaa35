"""`wgmma`. Each of the four warps computes its own 16 rows, as a row of `mma`s, when it issues."""

from dataclasses import replace

import numpy as np

from guru.execute.isa.expansion import Expansion
from guru.execute.isa.fragments import per_register, shape_of
from guru.execute.isa.matrices import emit_product
from guru.execute.isa.table import Context, Unsupported, define, defines
from guru.execute.state import Kind, Warp
from guru.native.lanes import Lanes, where
from guru.ptx.syntax import Address, Operand, Vector

# The types of the factors, those of the accumulator, and k.
_FAMILIES = (
    ("f16", "f16 f32", 16),
    ("bf16", "f32", 16),
    ("tf32", "f32", 8),
    ("e4m3 e5m2", "f16 f32", 32),
    ("u8 s8", "s32", 32),
    ("b1", "s32", 256),
)

define("wgmma fence|commit_group sync aligned", "", None)
define("wgmma wait_group sync aligned", "u32", None)


@defines("#tile a|b {trans}", "u32 = b64 u32 u32")
def row_addresses(op: Context, descriptor: Lanes, first_tile: Lanes, last_tile: Lanes) -> Lanes:
    """What each lane gives `ldmatrix.x4`, to load two tiles of eight rows and all of their k.

    PTX ISA, "Shared Memory Matrix Layout" and "Matrix Descriptor Format".
    """
    start, leading, stride = ((descriptor >> at & 0x3FFF).astype("u4") << 4 for at in (0, 16, 32))
    mode, base = (descriptor >> 62).astype("u4"), (descriptor >> 49).astype("u4") & 7
    chunks_log = where(mode == 0, 0, 4 - mode)  # of 16 bytes, in one swizzled row
    lane = start.lane_numbers()
    row, matrix = lane & 7, lane >> 3
    is_last, k_half = (matrix & 1, matrix >> 1) if "a" in op else (matrix >> 1, matrix & 1)
    tile = where(is_last == 0, first_tile, last_tile)
    if "a" in op:
        tile += ((op.warp + Warp.offset_of("index")).load(np.uint32) & 3) * 2
    within = row << 4 + chunks_log
    if "trans" in op:
        swizzled = (
            (tile & (1 << chunks_log) - 1) * 16 + (tile >> chunks_log) * leading + k_half * stride
        )
        within += where(mode == 0, tile * stride + k_half * leading, swizzled)
    else:
        within += tile * stride + k_half * where(mode == 0, leading, 16)
    address = start + within
    return address ^ ((address >> 7) - base & (1 << chunks_log) - 1) << 4


def _load(
    x: Expansion, name: str, descriptor: Operand, tiles: tuple[int, int], is_transposed: bool
) -> tuple[Operand, ...]:
    trans = "trans" * is_transposed
    address, registers = x.scratch(), tuple(x.scratch() for _ in range(4))
    x.emit(f"#tile.{name}.{trans}", address, descriptor, *tiles)
    x.emit(f"ldmatrix.sync.aligned.m8n8.x4.{trans}.shared.b16", Vector(registers), Address(address))
    return registers


def multiply(x: Expansion) -> None:
    (_, n, k), (sums, factor, _) = shape_of(x.form), x.form.types
    d, a, b, keeps_d, *options = x.operands(4, 8)
    a_is_held = isinstance(a, Vector)
    scales = 2 * (factor.kind == "float")
    transposes = (2 - a_is_held) * (factor.bits == 16)
    allowed = [(1, -1)] * scales + [(0, 1)] * transposes
    if len(options) != len(allowed) or any(
        o not in ok for o, ok in zip(options, allowed, strict=True)
    ):
        raise Unsupported(f"needs {scales} scales of 1 or -1, then {transposes} flags of 0 or 1")
    transposes_a, transposes_b = (option == 1 for option in [0, 0, *options[scales:]][-2:])
    notes = {f"m16n8k{k}", *["negated"] * (options[:scales].count(-1) == 1)}
    modifiers = x.form.modifiers - {f"m64n{n}k{k}"} | notes
    form = replace(x.form, modifiers=modifiers, types=(*x.form.types, sums))

    each = 4 // per_register(sums)
    results = x.registers(d, n // 8 * each)
    held = x.registers(a, 4) if a_is_held else _load(x, "a", a, (0, 1), transposes_a)
    if keeps_d != 1:
        keeps_d = keeps_d if not isinstance(keeps_d, int) else x.compute("setp.ne.u32", keeps_d, 0)
        starts_afresh = x.scratch("pred")
        x.emit("not.pred", starts_afresh, keeps_d)
        with x.if_any(starts_afresh):
            for register in results:
                x.emit("mov.b32", register, 0, guard=starts_afresh)
    for first in range(0, n // 8, 2):
        tiles = range(first, min(first + 2, n // 8))
        with x.scratch_reused():
            loaded = _load(x, "b", b, (tiles[0], tiles[-1]), transposes_b)
            for tile, at in zip(tiles, (0, 2), strict=False):
                own = results[tile * each : (tile + 1) * each]
                emit_product(x, form, own, held, loaded[at : at + 2], own)


for _factors, _sums, _k in _FAMILIES:
    _shapes = "|".join(f"m64n{n}k{_k}" for n in range(8, 257, 8))
    _syntax = f"wgmma mma_async sync aligned {_shapes} {{satfinite}} {{and}} {{popc}} D A B"
    define(_syntax, "", None, Kind.COLLECTIVE, multiply, D=_sums, A=_factors, B=_factors)
