"""State spaces, atomics, and every way in which a kernel is refused or faults."""

import numpy as np
import pytest

import guru
from tests.execute.test_control import FIBONACCI
from tests.kernels import line_of, program_of, store, words, write_launch

LANE = np.arange(32)


def test_narrow_and_vector_accesses(tmp_path, execute):
    data = np.random.default_rng(0).integers(-128, 128, (32, 16), dtype=np.int8)
    body = """mad.wide.u32 %rd1, %i, 16, %data; mad.wide.u32 %rd2, %i, 32, %out;
    ld.global.nc.v4.u32 {%r5, _, %r7, %r8}, [%rd1]; ld.global.s8 %r6, [%rd1+5];
    ld.global.s16 %rd3, [%rd1+6];
    ld.global.u8 %rd4, [%rd1+7]; st.global.v4.u32 [%rd2], {%r8, %r7, %r6, 9};
    st.v2.u64 [%rd2+16], {%rd3, %rd4};"""
    out = execute(
        program_of(tmp_path, body, {"data": data, "out": np.zeros((32, 8), "i4")})
    ).buffers["out"]
    assert np.array_equal(
        out[:, :4].T, [data.view("i4")[:, 3], data.view("i4")[:, 2], data[:, 5], [9] * 32]
    )
    assert np.array_equal(out.view("i8")[:, 2:].T, [data.view("i2")[:, 3], data.view("u1")[:, 7]])


def test_one_generic_load_reaches_every_space(tmp_path, execute):
    before = ".const .u32 c[2] = {0, 30}; .global .u32 g = 40;"
    body = f""".shared .u32 s; .local .u32 l; st.shared.u32 [s], 10; st.local.u32 [l], %i;
    cvta.shared.u64 %rd1, s; and.b32 %r5, %i, 3;
    setp.eq.u32 %p1, %r5, 1; @%p1 cvta.local.u64 %rd1, l;
    setp.eq.u32 %p1, %r5, 2; @%p1 cvta.const.u64 %rd1, c+4;
    setp.eq.u32 %p1, %r5, 3; @%p1 cvta.global.u64 %rd1, g;
    ld.u32 %r6, [%rd1]; {store("%r6")}"""
    out = execute(program_of(tmp_path, body, {"out": words(32)}, before=before)).buffers["out"]
    assert np.array_equal(out, np.choose(LANE % 4, [10, LANE, 30, 40]))


def test_dynamic_shared_memory_and_variables_that_outlast_a_launch(tmp_path, execute):
    before = ".extern .shared .align 4 .b8 room[]; .global .u32 visits;"
    body = f"""ld.shared.u32 %r4, [room+124]; st.shared.u32 [room+124], 5;
    atom.global.add.u32 %r5, [visits], 1; add.u32 %r5, %r5, %r4; {store("%r5")}"""
    program = program_of(
        tmp_path, body, {"out": words(32)}, before=before, shared_bytes=128, repeat=2
    )
    for _ in range(2):
        assert np.array_equal(execute(program).buffers["out"], 32 + LANE)


def test_32_bit_ptx(tmp_path, execute):
    ptx = """.version 1.4 .target sm_13 .entry k(.param .u32 p) { .reg .u32 a, i; .reg .u16 t;
    ld.param.u32 a, [p]; mov.u16 t, %tid.x; mul.wide.u16 i, t, 4; add.u32 a, a, i;
    st.global.u32 [a+0], i; exit; }"""
    launch = {"kernel": "k", "grid": 1, "block": 32, "args": ["out"]}
    program = guru.load(write_launch(tmp_path, ptx, {"out": words(32)}, [launch]))
    assert np.array_equal(execute(program).buffers["out"], 4 * LANE)


@pytest.mark.parametrize("space", ["global", "shared"])
@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        ("add.u32", 5 + 4950),
        ("min.s32", 0),
        ("max.u32", 99),
        ("and.b32", 0),
        ("or.b32", 127),
        ("xor.b32", 5),
    ],
)
def test_atomics(tmp_path, execute, space, operation, expected):
    before = f".{space} .u32 cell;"
    body = f"""st.{space}.u32 [cell], 5; bar.sync 0; atom.{space}.{operation} %r5, [cell], %i;
    bar.sync 0;
    ld.volatile.{space}.u32 %r6, [cell]; st.global.u32 [%out], %r6;"""
    assert (
        execute(program_of(tmp_path, body, {"out": words(1)}, block=100, before=before)).buffers[
            "out"
        ]
        == expected
    )


def test_atomics_that_wrap_and_add_floats(tmp_path, execute):
    body = """atom.global.inc.u32 %r5, [%out], 6; atom.global.dec.u32 %r5, [%out+4], 6;
    red.global.add.f32 [%out+8], 0.25; red.global.add.noftz.f16x2 [%out+12], 0x40003C00;"""
    out = execute(program_of(tmp_path, body, {"out": words(4)}, block=100)).buffers["out"]
    assert (*out[:2], out.view("f4")[2], *out.view("f2")[6:]) == (100 % 7, -100 % 7, 25, 100, 200)


@pytest.mark.parametrize(
    ("culprit", "cause"),
    [
        (
            "st.global.u32 [%out+12], 1",
            "out-of-bounds 4-byte write at global address 0x{:x}, byte 12 of out, which has 15",
        ),
        ("ld.global.u8 %r5, [%out+15]", "byte 15 of out, which has 15"),
        ("ld.global.u32 %r5, [%out+-4]", "4 bytes before the start of out"),
        ("ld.u32 %r5, [0]", "a null pointer"),
        ("ld.global.u32 %r5, [%out+2]", "misaligned 4-byte read"),
        ("atom.global.add.u32 %r5, [%out+1000000000000], 1", "out-of-bounds 4-byte update"),
        ("ld.shared.u8 %r5, [odd+5]", "shared address 0x5, byte 5 of odd, which has 5"),
        ("st.shared.u8 [odd+16], 1", "byte 16 of odd, which has 5"),
        ("ld.shared.u32 %r5, [%out]", "out-of-bounds 4-byte read at shared address"),
        ("ld.const.u32 %r5, [c+4]", "byte 4 of c, which has 4"),
        ("ld.local.u32 %r5, [l+8]", "beyond the thread's local variables"),
        ("ld.param.u32 %r5, [out+8]", "param address 0x8"),
        ("st.u32 [%rd5], 1", "illegal 4-byte write at const address"),
        ("trap", "the kernel trapped"),
        ("bar.sync 16", "barrier 16 is not 0 to 15"),
        ("call %out, P", "no function"),
        ("brx.idx %i, T", "selects no label"),
    ],
)
def test_faults_name_the_line_the_thread_and_the_address(tmp_path, execute, culprit, cause):
    body = f""".shared .b8 odd[5];
    .shared .align 16 .b8 even[16]; .local .b32 l[2]; st.shared.u8 [even], 0;
    st.shared.u8 [odd], 0; cvta.const.u64 %rd5, c; P: .callprototype _ (); T: .branchtargets END;
    setp.eq.u32 %p1, %i, 167;
    @%p1 {culprit};
    END:"""
    program = program_of(
        tmp_path, body, {"out": np.zeros(15, "u1")}, grid=3, block=64, before=".const .u32 c;"
    )
    with pytest.raises(guru.KernelFault) as fault:
        execute(program)
    message = str(fault.value)
    assert (
        f"k.ptx:{line_of(program, '@%p1')}: " in message and "thread block 2, thread 39" in message
    )
    assert cause.format(program.plan.addresses["out"] + 12) in message
    assert fault.value.exit_status == 1


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("setp.lt.u32 %p1, %i, 32; @%p1 bar.sync 0; @!%p1 bar.sync 1;", "deadlock"),
        ("bar.sync 0, 96;", "deadlock"),
        (
            """setp.lt.u32 %p1, %i, 9; @%p1 bra B; shfl.sync.up.b32 %r5, %i, 1, 0, -1;
            B: bar.sync 0;""",
            "deadlock",
        ),
        ("AGAIN: add.u32 %r5, %r5, 1; bra AGAIN;", "endless loop"),
        (
            "{ .param .b32 x; .param .b32 y; st.param.b32 [x], 9999; call (y), fibonacci, (x); }",
            "stack overflow",
        ),
    ],
)
def test_kernels_that_would_never_end(tmp_path, execute, body, cause):
    program = program_of(tmp_path, body, {}, block=64, before=FIBONACCI)
    program.endless_after = 100_000
    with pytest.raises(guru.KernelFault, match=cause):
        execute(program)


@pytest.mark.parametrize(
    ("culprit", "cause"),
    [
        (
            "tex.2d.v4.f32.f32 {%f0, %f1, %f2, %f3}, [%rd1, {%f4, %f5}]",
            "tex.2d.v4.f32.f32 is not implemented",
        ),
        (
            "add.unheard_of.s32 %r5, %r5, 1",
            "add.unheard_of.s32 is not implemented with these modifiers",
        ),
        ("add.s32 %r5, %r5", "wrong number of operands"),
        ("add.s64 %r5, %r5, 1", "needs a .s64 where %r5 is a .b32"),
        ("add.s32 %r5, %rd5, 1", "needs a .s32 where %rd5 is a .b64"),
        ("add.s32 %r5, %nothing, 1", "uses %nothing"),
        ("mov.u32 4, %r5", "needs a register for its result"),
        ("call elsewhere", "needs elsewhere"),
    ],
)
def test_what_cannot_run_is_refused_even_if_no_thread_would_reach_it(
    tmp_path, execute, culprit, cause
):
    program = program_of(tmp_path, f"ret;\n{culprit};", {})
    with pytest.raises(guru.GuruError, match=f"k.ptx:{line_of(program, culprit)}: ") as error:
        execute(program)
    assert cause in str(error.value) and error.value.exit_status == 2


def test_a_packed_struct_passes_through_a_call(tmp_path, execute):
    before = """.func (.param .align 1 .b8 r[11]) f(.param .align 1 .b8 s[3]) {
    .reg .b32 %a; ld.param.s16 %a, [s+1];
    st.param.b32 [r+1], %a; st.param.f32 [r+7], 0f3fc00000; }"""
    body = """{ .param .align 1 .b8 s[3]; .param .align 1 .b8 r[11];
    not.b32 %r3, %i; st.param.b16 [s+1], %r3; call (r), f, (s);
    ld.param.s32 %r4, [r+1]; ld.param.f32 %f1, [r+7]; }
    cvt.rn.f32.s32 %f2, %r4; mul.f32 %f1, %f1, %f2;"""
    program = program_of(tmp_path, body + store("%f1"), {"out": np.zeros(32, "f4")}, before=before)
    assert np.array_equal(execute(program).buffers["out"], 1.5 * ~np.arange(32))
