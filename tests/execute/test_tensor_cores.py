"""Matrix instructions against NumPy. The fragments here follow the manual's formulas by case."""

import ml_dtypes
import numpy as np
import pytest

from tests.kernels import program_of, words

SUM = "{d}, {a}, {b}, {d};"
G, T = np.arange(32)[:, None] // 4, np.arange(32)[:, None] % 4
DTYPES = {
    "f16": np.float16, "bf16": ml_dtypes.bfloat16, "tf32": np.float32, "f32": np.float32,
    "f64": np.float64, "s8": np.int8, "u8": np.uint8, "s32": np.int32,
    "e4m3": ml_dtypes.float8_e4m3fn, "e5m2": ml_dtypes.float8_e5m2,
}  # fmt: skip


def matrix(seed, type, *shape):
    """Small whole numbers, so that every product and sum is exact in any order."""
    return (
        np.random.default_rng(seed)
        .integers(0 if type == "u8" else -4, 5, shape)
        .astype(DTYPES[type])
    )


def names(letter, data):
    return (
        "{"
        + ", ".join(f"{letter}{i}" for i in range(data[0].nbytes // max(data.itemsize, 4)))
        + "}"
    )


def moves(verb, letter, data):
    """Each thread's row of the buffer, to or from the registers of that letter."""
    size = max(data.itemsize, 4)
    lines = [f"mad.wide.u32 %rd1, %i, {data[0].nbytes}, %in_{letter};"]
    for i in range(data[0].nbytes // size):
        operands = (f"{letter}{i}", f"[%rd1+{i * size}]")[:: 1 if verb == "ld" else -1]
        lines.append(f"{verb}.global.b{8 * size} {operands[0]}, {operands[1]};")
    return "\n".join(lines)


def on_fragments(folder, execute, instruction, result, block=32, more=None, **fragments):
    fragments = {
        letter: np.ascontiguousarray(x) for letter, x in (fragments | {"d": result}).items()
    }
    lines = [f".reg .b{8 * max(x.itemsize, 4)} {letter}<128>;" for letter, x in fragments.items()]
    lines += [moves("ld", letter, x) for letter, x in fragments.items()]
    lines += [
        instruction.format(**{n: names(n, x) for n, x in fragments.items()}),
        moves("st", "d", fragments["d"]),
    ]
    buffers = {f"in_{letter}": x for letter, x in fragments.items()} | (more or {})
    return execute(
        program_of(folder, "\n".join(lines), buffers, block=block, shared_bytes=1 << 15)
    ).buffers["in_d"]


def a_of(a):
    i = np.arange(a.size // 32)
    if a.itemsize >= 4:
        return a[G + 8 * (i % 2), T + 4 * (i // 2)]
    if a.itemsize == 2:
        return a[G + 8 * (i // 2 % 2), 2 * T + i % 2 + 8 * (i >= 4)]
    return a[G + 8 * (i // 4 % 2), 4 * T + i % 4 + 16 * (i >= 8)]


def b_of(b):
    i = np.arange(b.size // 32)
    rows = {1: 4 * T + i % 4 + 16 * (i >= 4), 2: 2 * T + i % 2 + 8 * (i >= 2)}
    return b[rows.get(b.itemsize, T + 4 * i), G]


def c_of(c):
    i = np.arange(c.size // 32)
    return c[G + 8 * (i // 2 % 2), 2 * T + i % 2 + 8 * (i // 4)]


def exact(a, b, c):
    return (a.astype(float) @ b.astype(float) + c.astype(float)).astype(c.dtype)


@pytest.mark.parametrize(
    ("k", "factor", "total"),
    [
        (8, "f16", "f32"),
        (16, "f16", "f16"),
        (16, "bf16", "f32"),
        (4, "tf32", "f32"),
        (8, "tf32", "f32"),
        (16, "s8", "s32"),
        (32, "u8", "s32"),
        (32, "e4m3", "f32"),
        (32, "e5m2", "f16"),
        (16, "f64", "f64"),
    ],
)
def test_mma(tmp_path, execute, k, factor, total):
    a, b, c = matrix(1, factor, 16, k), matrix(2, factor, k, 8), matrix(3, total, 16, 8)
    text = f"mma.sync.aligned.m16n8k{k}.row.col.{total}.{factor}.{factor}.{total} {SUM}"
    assert np.array_equal(
        on_fragments(tmp_path, execute, text, c_of(c), a=a_of(a), b=b_of(b)), c_of(exact(a, b, c))
    )


def test_mma_on_nibbles_and_bits(tmp_path, execute):
    a, b = (np.random.default_rng(seed).integers(0, 2**32, (32, 1), np.uint32) for seed in (1, 2))
    rows, columns = (
        np.unpackbits(x.view("u1"), bitorder="little").reshape(8, 128).astype(int) for x in (a, b)
    )
    nibbles = [x.reshape(8, 32, 4) @ [1, 2, 4, sign] for x, sign in ((rows, -8), (columns, 8))]
    for types, expected in (
        ("m8n8k32.row.col.s32.s4.u4.s32", nibbles[0] @ nibbles[1].T),
        ("m8n8k128.row.col.s32.b1.b1.s32.xor.popc", (rows[:, None] ^ columns).sum(2)),
    ):
        text = f"mma.sync.aligned.{types} {SUM}"
        assert np.array_equal(
            on_fragments(tmp_path, execute, text, np.zeros((32, 2), "i4"), a=a, b=b).reshape(8, 8),
            expected,
        )


def test_voltas_mma_is_four_products(tmp_path, execute):
    a, b, lane, i = (
        matrix(1, "f16", 4, 8, 4),
        matrix(2, "f16", 4, 4, 8),
        np.arange(32)[:, None],
        np.arange(8),
    )
    which, upper = lane // 4 % 4, 4 * (lane >= 16)
    text = "mma.sync.aligned.m8n8k4.col.row.f32.f16.f16.f32 {d}, {a}, {b}, {d};"
    fragments = {"a": a[which, i[:4] + upper, lane % 4], "b": b[which, lane % 4, i[:4] + upper]}
    expected = (a @ b)[which, (lane & 1) + (i & 2) + upper, (i & 4) + (lane & 2) + (i & 1)]
    assert np.array_equal(
        on_fragments(tmp_path, execute, text, np.zeros((32, 8), "f4"), **fragments), expected
    )


@pytest.mark.parametrize("count", [1, 2, 4])
@pytest.mark.parametrize("trans", ["", ".trans"])
def test_ldmatrix_and_stmatrix(tmp_path, execute, count, trans):
    rows = np.arange(256, dtype="u2").reshape(32, 8)
    matrices = rows.reshape(4, 8, 8)[:count].transpose((0, 2, 1) if trans else (0, 1, 2))
    fragments = matrices.reshape(count, 32, 2).transpose(1, 0, 2).reshape(32, -1)
    shape, place = f"sync.aligned.m8n8.x{count}{trans}.shared.b16", "mul.lo.u32 %r5, %i, 48;"
    load = f"{place} st.shared.v4.b32 [%r5], {{a}}; ldmatrix.{shape} {{d}}, [%r5];"
    assert np.array_equal(on_fragments(tmp_path, execute, load, 0 * fragments, a=rows), fragments)
    store = f"{place} stmatrix.{shape} [%r5], {{a}}; ld.shared.v4.b32 {{d}}, [%r5];"
    assert np.array_equal(
        on_fragments(tmp_path, execute, store, 0 * rows, a=fragments), rows * (rows < 64 * count)
    )


@pytest.mark.parametrize("layouts", [("row", "col", "row"), ("col", "row", "col")])
@pytest.mark.parametrize(
    ("m", "n", "k", "factor", "total", "registers"),
    [
        (16, 16, 16, "f16", "f32", (8, 8, 8)),
        (8, 32, 16, "f16", "f16", (8, 8, 4)),
        (32, 8, 16, "s8", "s32", (4, 1, 8)),
        (16, 16, 8, "tf32", "f32", (4, 4, 8)),
        (8, 8, 4, "f64", "f64", (1, 1, 2)),
    ],
)
def test_wmma(tmp_path, execute, m, n, k, factor, total, registers, layouts):
    a, b, c = matrix(1, factor, 48, 48), matrix(2, factor, 48, 48), matrix(3, total, 48, 48)
    shape, lines, vectors = f"sync.aligned.m{m}n{n}k{k}", [], {}
    for x, count, layout, type in zip(
        "abc", registers, layouts, (factor, factor, total), strict=True
    ):
        vectors[x] = "{" + ", ".join(f"{x}{i}" for i in range(count)) + "}"
        lines += [
            f".reg .b{64 if type == 'f64' else 32} {x}<8>;",
            f"wmma.load.{x}.{shape}.{layout}.{type} {vectors[x]}, [%m{x}], 48;",
        ]
    types = f"{total}.{total}" if factor == "f16" else f"{total}.{factor}.{factor}.{total}"
    operands = ", ".join([vectors["c"], *vectors.values()])
    lines.append(f"wmma.mma.{shape}.{layouts[0]}.{layouts[1]}.{types} {operands};")
    lines.append(f"wmma.store.d.{shape}.{layouts[2]}.global.{total} [%mc], {vectors['c']}, 48;")
    stored = {
        f"m{x}": v.T.copy() if layout == "col" else v
        for x, v, layout in zip("abc", (a, b, c), layouts, strict=True)
    }
    out = execute(program_of(tmp_path, "\n".join(lines), stored)).buffers["mc"]
    c[:m, :n] = exact(a[:m, :k], b[:k, :n], c[:m, :n])
    assert np.array_equal(out.T if layouts[2] == "col" else out, c)


def in_shared(operand, swizzle_bytes, is_transposed):
    """Halves by row and k, in the manual's canonical layout. Returns them and a descriptor."""
    row, k = np.indices(operand.shape)
    width, leading, stride = max(swizzle_bytes, 16), 2048, 1024
    if not is_transposed:
        at = (
            row % 8 * width
            + row // 8 * stride
            + (2 * k if swizzle_bytes else k % 8 * 2 + k // 8 * (leading := 128))
        )
    elif swizzle_bytes:
        at = 2 * row % width + 2 * row // width * leading + k % 8 * width + k // 8 * stride
    else:
        at = row % 8 * 2 + row // 8 * stride + k % 8 * 16 + k // 8 * (leading := 128)
    image = np.zeros(4096, operand.dtype)
    image[(at ^ (at >> 7) % (width // 16) << 4) // 2] = operand
    return image, {0: 0, 128: 1, 64: 2, 32: 3}[
        swizzle_bytes
    ] << 62 | stride // 16 << 32 | leading // 16 << 16


@pytest.mark.parametrize("swizzle_bytes", [0, 32, 64, 128])
@pytest.mark.parametrize("is_transposed", [0, 1])
def test_wgmma(tmp_path, execute, swizzle_bytes, is_transposed):
    a, b, c = matrix(1, "f16", 64, 16), matrix(2, "f16", 16, 24), matrix(3, "f32", 64, 24)
    (a_image, a_at), (b_image, b_at) = (
        in_shared(x, swizzle_bytes, is_transposed) for x in (a, b.T)
    )
    stage = "".join(
        f"""ld.global.v2.b64 {{{{%rd3, %rd4}}}}, [%rd2+{at}];
        st.shared.v2.b64 [%r5+{at}], {{{{%rd3, %rd4}}}};\n"""
        for at in range(0, 16384, 2048)
    )
    name, flag = "wgmma.mma_async.sync.aligned.m64n24k16.f32.f16.f16", is_transposed
    text = f"""mul.lo.u32 %r5, %i, 16; mad.wide.u32 %rd2, %i, 16, %image; {stage} bar.sync 0;
    setp.eq.u32 %p1, %i, 999; wgmma.fence.sync.aligned;
    {name} {{d}}, {a_at}, {b_at + 512}, %p1, 1, 1, {flag}, {flag};
    {name} {{d}}, {{a}}, {b_at + 512}, 1, 1, -1, {flag};
    wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"""
    held = matrix(4, "f16", 64, 16)

    def by_warp(part_of, whole):
        return np.concatenate([part_of(rows) for rows in np.split(whole, 4)])

    more = {"image": np.concatenate([a_image, b_image])}
    out = on_fragments(tmp_path, execute, text, by_warp(c_of, c), 128, more, a=by_warp(a_of, held))
    assert np.array_equal(out, by_warp(c_of, exact(a - held, b, 0 * c)))


def test_a_tensor_core_reaches_its_peak_and_no_more(tmp_path):
    def cycles(count):
        product = """mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16
        {%r4, %r5}, {%r6, %r7, %r8, %r9}, {%r10, %r11}, {%r4, %r5};"""
        return (
            program_of(tmp_path, product * count, {"out": words(1)}, block=1024).simulate().cycles
        )

    assert (cycles(40) - cycles(20)) / 20 == pytest.approx(32 * 16 * 8 * 16 / 1024, rel=0.02)
