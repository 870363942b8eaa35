"""cp.async, mbarrier, printf and assert."""

import ctypes

import numpy as np
import pytest

import guru
from tests.kernels import program_of, store, words


def test_a_copy_reads_only_the_bytes_that_it_is_asked_for(tmp_path, execute):
    data = np.arange(1, 16 * 16 + 6, dtype=np.uint16).astype("u1")
    body = f"""mul.lo.u32 %r5, %i, 16; mad.wide.u32 %rd1, %i, 16, %data;
    st.shared.v2.u64 [%r5], {{-1, -1}}; sub.s32 %r6, {data.size}, %r5; max.s32 %r6, %r6, 0;
    min.s32 %r6, %r6, 16;
    cp.async.cg.shared.global [%r5], [%rd1], 16, %r6; cp.async.wait_all;
    ld.shared.v2.u64 {{%rd2, %rd3}}, [%r5]; mad.wide.u32 %rd1, %i, 16, %out;
    st.v2.u64 [%rd1], {{%rd2, %rd3}};"""
    program = program_of(
        tmp_path, body, {"data": data, "out": np.ones(512, "u1")}, shared_bytes=512
    )
    assert np.array_equal(execute(program).buffers["out"], np.pad(data, (0, 512 - data.size)))
    assert program.locality(1).read_bytes(0) == data.size


def test_a_copy_is_one_instruction_and_only_its_wait_stalls(tmp_path):
    def stalls(pending):
        body = f"""cp.async.ca.shared.global [0], [%data], 4; cp.async.commit_group;
        cp.async.commit_group;
        cp.async.wait_group {pending};
        popc.b32 %r5, %i;"""
        program = program_of(tmp_path, body, {"data": words(1)}, shared_bytes=4)
        [timing] = program.simulate().launches
        assert timing.warp_instructions == len(program.module.kernel().instructions)
        assert (timing.counters["global_load_sectors"], timing.counters["shared_requests"]) == (
            1,
            1,
        )
        return {
            row["text"]: row["stall_cycles"]["global_memory"]
            for row in timing.instructions()
            if "global_memory" in row["stall_cycles"]
        }

    assert stalls(1) == {"cp.async.wait_group 1": pytest.approx(550, abs=30)} and stalls(2) == {}


def test_a_copy_is_checked_at_both_ends(tmp_path, execute):
    for operands, cause in (
        ("[0], [%data+16]", "read at global"),
        ("[16], [%data]", "write at shared"),
    ):
        program = program_of(
            tmp_path,
            f"cp.async.cg.shared.global {operands}, 16;",
            {"data": words(4)},
            shared_bytes=16,
        )
        with pytest.raises(guru.KernelFault, match=f"out-of-bounds 16-byte {cause}"):
            execute(program)


def test_a_producer_and_a_consumer_take_turns_through_mbarriers(tmp_path, execute):
    body = f""".shared .b64 full, empty; .shared .u32 box;
    setp.eq.u32 %p1, %i, 0; @%p1 mbarrier.init.shared.b64 [full], 1;
    @%p1 mbarrier.init.shared.b64 [empty], 63;
    bar.sync 0; mov.u32 %r5, 0; mov.u32 %r7, 0;
    TURN: and.b32 %r6, %r5, 1; add.u32 %r5, %r5, 1; @%p1 bra GIVE;
    TAKE: mbarrier.try_wait.parity.shared.b64 %p2, [full], %r6; @!%p2 bra TAKE;
    ld.shared.u32 %r8, [box]; mad.lo.u32 %r7, %r7, 10, %r8; mbarrier.arrive.shared.b64 _, [empty];
    bra NEXT;
    GIVE: mbarrier.arrive.expect_tx.shared.b64 %rd1, [full], 4; st.shared.u32 [box], %r5;
    mbarrier.test_wait.shared.b64 %p3, [full], %rd1; @%p3 trap;
    mbarrier.complete_tx.shared.b64 [full], 4;
    WAIT: mbarrier.test_wait.parity.shared.b64 %p2, [empty], %r6; @!%p2 bra WAIT;
    NEXT: setp.lt.u32 %p4, %r5, 5; @%p4 bra TURN; {store("%r7")}"""
    assert (
        execute(program_of(tmp_path, body, {"out": words(64)}, block=64)).buffers["out"].tolist()
        == [0] + [12345] * 63
    )


def string(name, text):
    return f".global .b8 {name}[] = {{{', '.join(map(str, text.encode()))}, 0}};\n"


def call(function, *arguments):
    stores = "".join(
        f".param .b64 x{n}; st.param.b64 [x{n}], {x};" for n, x in enumerate(arguments)
    )
    return f"""{{ {stores} .param .b32 y;
    call.uni (y), {function}, ({", ".join(f"x{n}" for n in range(len(arguments)))}); }}"""


def test_printf_writes_what_the_c_library_does(tmp_path, execute):
    template = "%3d|%-6.2f|%#llx|%5.2s|%c|%*u|%hhd|%e|%%é\n"
    body = f""".local .align 16 .b8 values[56]; cvta.local.u64 %rd1, values;
    cvta.global.u64 %rd2, template;
    st.u32 [%rd1], %i; st.f64 [%rd1+8], 2.675; st.u64 [%rd1+16], -2; mov.u64 %rd3, word;
    st.u64 [%rd1+24], %rd3;
    st.v4.u32 [%rd1+32], {{65, 12, -1, 200}}; st.f64 [%rd1+48], 1e-7;
    {call("vprintf", "%rd2", "%rd1")}"""
    program = program_of(
        tmp_path,
        body,
        {},
        grid=2,
        block=3,
        before=string("template", template) + string("word", "warp"),
    )
    expected, line = "", ctypes.create_string_buffer(200)
    for thread in range(6):
        values = (
            thread,
            ctypes.c_double(2.675),
            ctypes.c_int64(-2),
            b"warp",
            65,
            12,
            -1,
            200,
            ctypes.c_double(1e-7),
        )
        ctypes.CDLL(None).snprintf(line, 200, template.encode(), *values)
        expected += line.value.decode()
    assert execute(program).output == expected


def test_output_is_cut_at_its_limit_and_the_run_goes_on(tmp_path):
    body = f"cvta.global.u64 %rd2, line; {call('vprintf', '%rd2', 0)} red.global.add.u32 [%out], 1;"
    result = program_of(
        tmp_path, body, {"out": words(1)}, grid=1000, block=100, before=string("line", "x" * 999)
    ).run()
    assert (
        result.buffers["out"] == 100_000
        and result.output.count("x") == 2**20 // 999 * 999
        and "cut" in result.output
    )


@pytest.mark.parametrize(
    ("culprit", "cause"),
    [
        (call("__assertfail", "%rd1", "%rd2", 42, 0, 1), r"assertion `i < 7` failed \(a.cu:42\)"),
        (call("vprintf", 8, 0), "null pointer"),
    ],
)
def test_a_failed_assertion_and_a_wild_format_are_faults(tmp_path, execute, culprit, cause):
    body = f"setp.lt.u32 %p1, %i, 7; @%p1 ret; mov.u64 %rd1, test; mov.u64 %rd2, file; {culprit}"
    body = f"mov.u64 %rd2, file; {call('vprintf', '%rd2', '%rd2')} {body}"
    with pytest.raises(guru.KernelFault, match=f"{cause}.*thread 7") as fault:
        execute(
            program_of(tmp_path, body, {}, before=string("test", "i < 7") + string("file", "a.cu"))
        )
    assert fault.value.output == 32 * "a.cu"
