"""Divergence, barriers, calls, and threads that wait for each other."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.kernels import line_of, program_of, store, words

LANE = np.arange(32)


def executions(result, program, text):
    [counts] = result.launches
    line = line_of(program, text)
    return sum(
        n for n, own in zip(counts.executions, counts.launch.code.lines, strict=True) if own == line
    )


@st.composite
def tangles(draw):
    """Basic blocks that jump anywhere, each using up some of the thread's fuel."""
    count = draw(st.integers(1, 8))
    step = st.tuples(*(st.integers(0, n) for n in (3, 3, 999, 31, count)))
    return [draw(step) for _ in range(count)]


@given(tangles())
def test_any_control_flow_gives_what_each_thread_would_alone(tmp_path, execute, blocks):
    lines = [f"mad.lo.u32 %r{10 + n}, %i, {2654435761 + 2 * n}, {n};" for n in range(4)] + [
        "mov.u32 %r20, 25;"
    ]
    for index, (target, source, addend, bit, label) in enumerate(blocks):
        lines += [
            f"L{index}: mad.lo.u32 %r{10 + target}, %r{10 + source}, 69069, {addend};",
            f"sub.u32 %r20, %r20, 1; setp.eq.u32 %p1, %r20, 0; @%p1 bra L{len(blocks)};",
            f"""bfe.u32 %r21, %r{10 + target}, {bit}, 1; setp.eq.u32 %p2, %r21, 1;
            @%p2 bra L{label};""",
        ]
    lines += [
        f"L{len(blocks)}: lop3.b32 %r22, %r10, %r11, %r12, 0x96;",
        "add.u32 %r22, %r22, %r13;",
        store("%r22"),
    ]

    def alone(thread):
        values, index = [(thread * (2654435761 + 2 * n) + n) % 2**32 for n in range(4)], 0
        for _ in range(25):
            if index < len(blocks):
                target, source, addend, bit, label = blocks[index]
                values[target] = (values[source] * 69069 + addend) % 2**32
                index = label if values[target] >> bit & 1 else index + 1
        return ((values[0] ^ values[1] ^ values[2]) + values[3]) % 2**32

    program = program_of(tmp_path, "\n".join(lines), {"out": words(90)}, grid=2, block=45)
    result = execute(program)
    assert result.buffers["out"].tolist() == [alone(thread) for thread in range(90)]
    assert executions(result, program, "lop3") == 4  # every warp has reconverged


def test_lanes_reconverge_even_when_cold_code_lies_after_the_join(tmp_path, execute):
    body = f"""setp.lt.u32 %p1, %i, 5; @%p1 bra COLD;
    JOIN: activemask.b32 %r5; {store("%r5")} ret;
    COLD: add.u32 %r6, %i, 1; bra JOIN;"""
    assert (
        execute(program_of(tmp_path, body, {"out": words(32)})).buffers["out"] == 2**32 - 1
    ).all()


def test_a_barrier_orders_warps_and_ignores_threads_that_have_left(tmp_path, execute):
    body = f""".shared .u32 tile[100];
    setp.ge.u32 %p1, %r2, 100; @%p1 ret;
    mov.u32 %r5, tile; mad.lo.u32 %r6, %r2, 4, %r5; st.shared.u32 [%r6], %i;
    bar.sync 0;
    mad.lo.s32 %r6, %r2, -4, %r5; ld.shared.u32 %r7, [%r6+396]; {store("%r7")}"""
    out = execute(program_of(tmp_path, body, {"out": words((3, 256))}, grid=3, block=256)).buffers[
        "out"
    ]
    assert (
        np.array_equal(out[:, :100], np.arange(768).reshape(3, 256)[:, 99::-1])
        and not out[:, 100:].any()
    )


def test_reducing_barriers(tmp_path, execute):
    body = f"""rem.u32 %r5, %i, 3; setp.eq.u32 %p1, %r5, 0;
    bar.red.popc.u32 %r6, 1, !%p1; bar.red.and.pred %p2, 0, %p1; bar.red.or.pred %p3, 0, %p1;
    @%p2 add.u32 %r6, %r6, 1000; @%p3 add.u32 %r6, %r6, 100; {store("%r6")}"""
    assert (
        execute(program_of(tmp_path, body, {"out": words(90)}, block=90)).buffers["out"] == 160
    ).all()


def test_a_producer_arrives_and_a_consumer_waits(tmp_path, execute):
    body = f""".shared .u32 box;
    setp.lt.u32 %p1, %i, 32; @%p1 bra TAKE;
    setp.ge.u32 %p2, %i, 64; @%p2 ret;
    st.shared.u32 [box], 7; bar.arrive 3, 64; ret;
    TAKE: bar.sync 3, 64; ld.shared.u32 %r5, [box]; {store("%r5")}"""
    assert (
        execute(program_of(tmp_path, body, {"out": words(32)}, block=128)).buffers["out"] == 7
    ).all()


@pytest.mark.parametrize(
    ("instruction", "expected"),
    [
        ("shfl.sync.up.b32 %r5, %i, 3, 0, -1", np.where(LANE >= 3, LANE - 3, LANE)),
        ("shfl.sync.down.b32 %r5, %i, 3, 0x181f, -1", np.where(LANE % 8 < 5, LANE + 3, LANE)),
        ("shfl.sync.bfly.b32 %r5, %i, 5, 31, -1", LANE ^ 5),
        ("shfl.sync.idx.b32 %r5, %i, 2, 0x101f, -1", LANE // 16 * 16 + 2),
        ("shfl.sync.up.b32 %r5|%p2, %i, 30, 0, -1; selp.u32 %r5, 1, 0, %p2", LANE >= 30),
        ("vote.sync.ballot.b32 %r5, %p1, -1", 0xFF),
        ("vote.sync.all.pred %p2, %p1, %r9; selp.u32 %r5, 1, 0, %p2", LANE < 8),
        ("vote.sync.any.pred %p2, !%p1, %r9; selp.u32 %r5, 1, 0, %p2", LANE >= 8),
        ("and.b32 %r6, %i, 1; match.any.sync.b32 %r5, %r6, -1", 0x55555555 << LANE % 2),
        ("redux.sync.add.u32 %r5, %i, %r9", LANE.reshape(4, 8).sum(1).repeat(8)),
        ("elect.sync %r5|%p2, %r9", LANE // 8 * 8),
        ("mov.u32 %r5, %lanemask_le", (2 << LANE) - 1),
    ],
)
def test_collectives(tmp_path, execute, instruction, expected):
    """%r9 is the mask of the thread's own group of eight."""
    body = f"""setp.lt.u32 %p1, %i, 8; and.b32 %r8, %i, 24; shl.b32 %r9, 255, %r8; {instruction};
    {store("%r5")}"""
    assert (
        execute(program_of(tmp_path, body, {"out": words(32)})).buffers["out"] == expected
    ).all()


def test_a_shuffle_waits_for_lanes_that_come_later(tmp_path, execute):
    body = f"""and.b32 %r5, %i, 3; mov.u32 %r6, 0;
    LOOP: setp.ne.u32 %p1, %r5, %r6; @%p1 bra NEXT;
    shfl.sync.bfly.b32 %r7, %r6, 1, 31, -1; {store("%r7")}
    NEXT: add.u32 %r6, %r6, 1; setp.lt.u32 %p2, %r6, 4; @%p2 bra LOOP;"""
    assert np.array_equal(
        execute(program_of(tmp_path, body, {"out": words(32)})).buffers["out"], LANE % 4 ^ 1
    )


def test_lanes_meet_at_different_warp_barriers(tmp_path, execute):
    body = f""".shared .u32 box;
    setp.lt.u32 %p1, %i, 16; @%p1 bra GIVE;
    bar.warp.sync -1; ld.shared.u32 %r5, [box]; {store("%r5")} ret;
    GIVE: st.shared.u32 [box], 9; bar.warp.sync -1;"""
    assert np.array_equal(
        execute(program_of(tmp_path, body, {"out": words(32)})).buffers["out"], 9 * (LANE >= 16)
    )


def test_a_lock_that_is_contended_inside_a_warp(tmp_path, execute):
    body = """SPIN: atom.global.cas.b32 %r5, [%out], 0, 1; setp.ne.u32 %p1, %r5, 0; @%p1 bra SPIN;
    ld.volatile.global.u32 %r6, [%out+4]; add.u32 %r6, %r6, 1; st.global.u32 [%out+4], %r6;
    membar.gl; atom.global.exch.b32 %r7, [%out], 0;
    popc.b32 %r8, %i;"""
    program = program_of(tmp_path, body, {"out": words(2)}, grid=2, block=64)
    result = execute(program)
    assert result.buffers["out"].tolist() == [0, 128]
    assert executions(result, program, "popc") == 4


def test_a_plain_load_that_spins_on_its_own_warp(tmp_path, execute):
    body = """setp.eq.u32 %p1, %i, 31; @%p1 bra GIVE;
    SPIN: ld.global.u32 %r5, [%out]; setp.eq.u32 %p2, %r5, 0; @%p2 bra SPIN;
    red.global.add.u32 [%out+4], 1; ret;
    GIVE: st.global.u32 [%out], 1;"""
    assert execute(program_of(tmp_path, body, {"out": words(2)})).buffers["out"].tolist() == [1, 31]


def test_thread_blocks_that_wait_for_each_other(tmp_path, execute):
    body = """setp.ne.u32 %p1, %r2, 0; @%p1 bra DONE;
    red.global.add.u32 [%out], 1;
    SPIN: ld.acquire.gpu.global.u32 %r5, [%out]; setp.lt.u32 %p2, %r5, 40; @%p2 bra SPIN;
    DONE: bar.sync 0; ld.volatile.global.u32 %r5, [%out]; red.global.add.u32 [%out+4], %r5;"""
    out = execute(program_of(tmp_path, body, {"out": words(2)}, grid=40, block=64)).buffers["out"]
    assert out.tolist() == [40, 40 * 40 * 64]


def test_atomics_in_a_ragged_loop_do_not_split_the_warp(tmp_path, execute):
    body = """mul.lo.u32 %r5, %i, 20;
    LOOP: atom.global.add.u32 %r6, [%out], 1; sub.s32 %r5, %r5, 1; setp.ge.s32 %p1, %r5, 0;
    @%p1 bra LOOP;
    popc.b32 %r8, %r6;"""
    program = program_of(tmp_path, body, {"out": words(1)})
    result = execute(program)
    assert (
        result.buffers["out"][0] == (20 * LANE + 1).sum()
        and executions(result, program, "popc") == 1
    )


FIBONACCI = """.func (.param .b32 result) fibonacci(.param .b32 n) {
    .reg .b32 a, b, m; .reg .pred small; .reg .b64 home; .local .b32 kept;
    ld.param.b32 a, [n]; setp.lt.u32 small, a, 2; @small bra DONE;
    mov.u64 home, kept; cvta.local.u64 home, home; st.b32 [home], a; sub.u32 m, a, 1;
    { .param .b32 x; .param .b32 y; st.param.b32 [x], m; call (y), fibonacci, (x);
    ld.param.b32 b, [y]; }
    ld.local.b32 m, [kept]; sub.u32 m, m, 2;
    { .param .b32 x; .param .b32 y; st.param.b32 [x], m; call (y), fibonacci, (x);
    ld.param.b32 a, [y]; }
    add.u32 a, a, b;
    DONE: st.param.b32 [result], a; ret;
}"""


def test_recursion_with_local_variables(tmp_path, execute):
    body = f"""rem.u32 %r5, %i, 11;
    {{ .param .b32 x; .param .b32 y; st.param.b32 [x], %r5; call (y), fibonacci, (x);
    ld.param.b32 %r6, [y]; }}
    {store("%r6")}"""
    out = execute(
        program_of(tmp_path, body, {"out": words(80)}, grid=2, block=40, before=FIBONACCI)
    ).buffers["out"]
    assert np.array_equal(out, np.array([0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55])[np.arange(80) % 11])


def test_calls_through_pointers_and_branch_tables(tmp_path, execute):
    before = """.func (.reg .b32 y) twice(.reg .b32 x) { add.u32 y, x, x; }
    .func (.reg .b32 y) square(.reg .b32 x) { mul.lo.u32 y, x, x; ret; }
    .global .u64 table[2] = {twice, square};"""
    body = f"""and.b32 %r5, %i, 1; mov.u64 %rd1, table; mad.wide.u32 %rd1, %r5, 8, %rd1;
    ld.global.u64 %rd2, [%rd1];
    P: .callprototype (.reg .b32 _) _ (.reg .b32 _); call (%r6), %rd2, (%i), P;
    rem.u32 %r7, %i, 3; T: .branchtargets A, B, C; brx.idx %r7, T;
    A: add.u32 %r6, %r6, 1000; B: add.u32 %r6, %r6, 1000; C: {store("%r6")}"""
    out = execute(program_of(tmp_path, body, {"out": words(32)}, before=before)).buffers["out"]
    assert np.array_equal(out, np.where(LANE % 2, LANE**2, 2 * LANE) + 1000 * (2 - LANE % 3))


def test_thread_and_block_indices_in_three_dimensions(tmp_path, execute):
    names = [f"%{name}.{axis}" for name in ("tid", "ctaid") for axis in "xyz"]
    digits = "".join(
        f"mov.u32 %r5, {n}; mad.lo.u32 %r6, %r5, {10**i}, %r6;" for i, n in enumerate(names)
    )
    body = (
        f"{digits} atom.global.add.u32 %r7, [%count], 1; mul.wide.u32 %off, %r7, 4; {store('%r6')}"
    )
    buffers = {"out": words(30 * 24), "count": words(1)}
    out = execute(program_of(tmp_path, body, buffers, grid=[2, 3, 4], block=[5, 3, 2])).buffers[
        "out"
    ]
    assert sorted(out) == [int("".join(map(str, index))) for index in np.ndindex(4, 3, 2, 2, 3, 5)]


@pytest.mark.parametrize(
    ("odd", "even", "expected"),
    [
        (
            "shfl.sync.idx.b32 %r5, %r7, 2, 31, -1",
            "shfl.sync.idx.b32 %r5, %i, 3, 31, -1",
            np.where(LANE % 2, 2, 30),
        ),
        (
            "vote.sync.ballot.b32 %r5, %p1, -1",
            "vote.sync.ballot.b32 %r5, !%p2, -1",
            0xAAAAAAAA | 0x55555500,
        ),
        ("redux.sync.add.u32 %r5, 1, -1", "redux.sync.add.u32 %r5, %i, -1", 16 + LANE[::2].sum()),
    ],
)
def test_collectives_pair_up_across_branches(tmp_path, execute, odd, even, expected):
    body = f"""and.b32 %r6, %i, 1; setp.eq.u32 %p1, %r6, 1; setp.lt.u32 %p2, %i, 8;
    mul.lo.u32 %r7, %i, 10;
    @%p1 bra ODD; {even}; bra JOIN;
    ODD: {odd};
    JOIN: {store("%r5")}"""
    assert (
        execute(program_of(tmp_path, body, {"out": words(32)})).buffers["out"] == expected
    ).all()
