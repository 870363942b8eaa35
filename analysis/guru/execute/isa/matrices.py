"""`mma`, `ldmatrix`, `stmatrix` and `movmatrix`."""

from dataclasses import replace

from guru.execute.isa.expansion import LANE, Expansion
from guru.execute.isa.fragments import (
    Fragment,
    Layout,
    elements_of,
    fetcher,
    product,
    registers_of,
    shape_of,
)
from guru.execute.isa.table import ROUNDING, Context, Form, Unsupported, define, defines, expands
from guru.execute.state import LANES, Kind
from guru.native.lanes import Lanes
from guru.ptx.syntax import Operand, Vector

# Each family's shapes, the types of its factors, and those of its accumulators.
_FAMILIES = (
    ("m16n8k8|m16n8k16", "f16", "f16 f32"),
    ("m16n8k8|m16n8k16", "bf16", "f32"),
    ("m16n8k4|m16n8k8", "tf32", "f32"),
    ("m16n8k16|m16n8k32", "e4m3 e5m2", "f16 f32"),
    ("m8n8k4|m16n8k4|m16n8k8|m16n8k16", "f64", "f64"),
    ("m8n8k16|m16n8k16|m16n8k32", "u8 s8", "s32"),
    ("m8n8k32|m16n8k32|m16n8k64", "u4 s4", "s32"),
    ("m8n8k128|m16n8k128|m16n8k256", "b1", "s32"),
)
WMMA_SHAPES = "m16n16k16|m8n32k16|m32n8k16|m16n16k8"
_ALL_SHAPES = "|".join([*(shapes for shapes, *_ in _FAMILIES), WMMA_SHAPES])
_OPTIONS = f"{{satfinite}} {{xor|and}} {{popc}} {{{ROUNDING}}}"
_ANY = "f16 bf16 tf32 e4m3 e5m2 f32 f64 u8 s8 u4 s4 b1 s32"


def fragments_of(form: Form) -> list[Fragment]:
    """D, A, B and C, for a form with those four types. m8n8k4 on halves is four products."""
    (m, n, k), (d, a, b, c) = shape_of(form), form.types
    m, n = (4 * m, 4 * n) if "quads" in form else (m, n)
    width = 8 if "quads" in form else n
    accumulators = [Fragment.accumulator(type, m, width) for type in (d, c)]
    return [accumulators[0], Fragment.factor(a, m, k), Fragment.factor(b, n, k), accumulators[1]]


def _quad_layouts(form: Form) -> list[Layout]:
    """Each of the four products gets eight rows and eight columns of its own."""

    def first_row(lane: int) -> int:
        return 8 * (lane // 4 % 4) + 4 * (lane // 16)

    def along_k(lane: int, element: int) -> tuple[int, int]:
        return first_row(lane) + lane % 4, element

    def across_k(lane: int, element: int) -> tuple[int, int]:
        return first_row(lane) + element, lane % 4

    def halves(lane: int, element: int) -> tuple[int, int]:
        return first_row(lane) + lane % 4, 8 * (lane // 4 % 4) + element

    def singles(lane: int, element: int) -> tuple[int, int]:
        column = (element & 5) + (lane & 2)
        return first_row(lane) + (lane & 1) + (element & 2), 8 * (lane // 4 % 4) + column

    d, c = (halves if type.name == "f16" else singles for type in form.types[::3])
    return [d, *(across_k if f"{x}_across" in form else along_k for x in "ab"), c]


@defines(
    f"#mma {_ALL_SHAPES} {_OPTIONS} {{negated}} {{quads}} {{a_across}} {{b_across}} D A B C",
    "R+ = R+", D=_ANY, A=_ANY, B=_ANY, C=_ANY,
)  # fmt: skip
def multiply(op: Context, *registers: Lanes) -> list[Lanes]:
    """The inputs are the registers of A, then of B, then of C."""
    fragments, k = fragments_of(op), shape_of(op)[2]
    elements, rest = [], list(registers)
    for fragment in fragments[1:]:
        elements.append(elements_of(rest[: fragment.registers], fragment.type))
        del rest[: fragment.registers]
    if op.types[1].bits == 1:  # a whole word is one element
        fragments[1:3] = (replace(f, columns=k // 32, run=1) for f in fragments[1:3])
        k //= 32
    d, *layouts = _quad_layouts(op) if "quads" in op else [f.place for f in fragments]
    if "negated" in op:
        elements[0] = [-x for x in elements[0]]
    a, b, c = zip(elements, layouts, strict=True)
    return registers_of(product(op, k, a, b, c, d), op.type)


def emit_product(x: Expansion, form: Form, *operands: tuple[Operand, ...]) -> None:
    """`form` has the shape, the options and the four types. The operands are D, A, B and C."""
    if (form.types[1].bits == 1) != ("popc" in form and bool(form.choice("xor|and"))):
        raise Unsupported("needs .xor.popc or .and.popc for single bits, and only for them")
    kept = f"{_ALL_SHAPES}|satfinite|xor|and|popc|{ROUNDING}|negated|quads|a_across|b_across"
    words = [*sorted(form.modifiers.intersection(kept.split("|"))), *map(str, form.types)]
    d, *inputs = operands
    x.emit(f"#mma.{'.'.join(words)}", Vector(d), Vector(sum(inputs, ())))


def mma(x: Expansion) -> None:
    form = x.form
    if form.choice("m8n8k4") and form.types[1].name == "f16":
        a_layout, b_layout = (word for word in x.words if word in ("row", "col"))
        notes = {"quads", *["a_across"] * (a_layout == "col"), *["b_across"] * (b_layout == "row")}
        form = replace(form, modifiers=form.modifiers | notes)
    elif [word for word in x.words if word in ("row", "col")] != ["row", "col"]:
        raise Unsupported("needs .row.col")
    counts = (fragment.registers for fragment in fragments_of(form))
    emit_product(x, form, *map(x.registers, x.operands(4), counts))


for _shapes, _factors, _sums in (*_FAMILIES, ("m8n8k4", "f16", "f16 f32")):
    _syntax = f"mma sync aligned {_shapes} row|col row|col {_OPTIONS} D A B C"
    define(_syntax, "", None, Kind.COLLECTIVE, mma, D=_sums, A=_factors, B=_factors, C=_sums)


def _halves(words: tuple[Lanes, ...]) -> list[Lanes]:
    return [word >> shift & 0xFFFF for word in words for shift in (0, 16)]


def _in_rows(lane: int, half: int) -> tuple[int, int]:
    """As memory has them: lane r holds row r, with the matrices one under another."""
    return lane, half


def _in_fragments(lane: int, half: int) -> tuple[int, int]:
    return half // 2 * 8 + lane // 4, lane % 4 * 2 + half % 2


def _in_transposed_fragments(lane: int, half: int) -> tuple[int, int]:
    return half // 2 * 8 + lane % 4 * 2 + half % 2, lane // 4


def _moved(words: tuple[Lanes, ...], source: Layout, target: Layout, count: int) -> list[Lanes]:
    """`count` words in another layout. A lane that has no row in the source gets any."""
    rows = len({source(lane, half)[0] for lane in range(LANES) for half in range(2 * len(words))})
    is_whole = _in_transposed_fragments not in (source, target)  # words move as they are
    fetch = fetcher([w for w in words for _ in "lh"] if is_whole else _halves(words), source)

    def half(index: int) -> Lanes:
        places = (target(lane, index) for lane in range(LANES))
        return fetch(tuple((row % rows, column) for row, column in places))

    return [half(2 * i) if is_whole else half(2 * i) | half(2 * i + 1) << 16 for i in range(count)]


@defines("#matrices load|store|move x1|x2|x4 {trans}", "b32+ = b32+")
def rearrange(op: Context, *words: Lanes) -> list[Lanes]:
    fragments = _in_transposed_fragments if "trans" in op else _in_fragments
    if "store" in op:
        return _moved(words, fragments, _in_rows, 4)
    source = _in_rows if "load" in op else _in_fragments
    return _moved(words, source, fragments, int((op.choice("x1|x2|x4") or "")[1]))


@expands(
    "ldmatrix|stmatrix sync aligned m8n8 x1|x2|x4 {trans} {shared|shared::cta} T",
    Kind.COLLECTIVE,
    T="b16",
)
def move_matrices(x: Expansion) -> None:
    """The first eight lanes give the addresses of the first matrix's rows, and so on."""
    is_load, count = x.form.definition.opcode == "ldmatrix", x.form.choice("x1|x2|x4") or ""
    registers, address = x.operands(2)[:: 1 if is_load else -1]
    matrices = Vector(x.registers(registers, int(count[1])))
    row = Vector(tuple(x.scratch() for _ in range(4)))
    has_row = None if count == "x4" else x.compute("setp.lt.u32", LANE, 8 * int(count[1]))
    options = f"{count}.{x.form.choice('trans') or ''}"
    access = f"{x.form.choice('shared|shared::cta') or ''}.v4.b32"
    if is_load:
        x.emit(f"ld.{access}", row, address, guard=has_row)
        x.emit(f"#matrices.load.{options}", matrices, row)
    else:
        x.emit(f"#matrices.store.{options}", row, matrices)
        x.emit(f"st.{access}", address, row, guard=has_row)


@expands("movmatrix sync aligned m8n8 trans T", Kind.COLLECTIVE, T="b16")
def transpose(x: Expansion) -> None:
    d, a = (x.registers(operand, 1)[0] for operand in x.operands(2))
    x.emit("#matrices.move.x1.trans", d, a)
