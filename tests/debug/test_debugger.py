import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import guru
from guru.timing.simulation import WarpId
from tests.kernels import line_of, program_of, store, words

# What each thread gets depends on the order in which all of them reach the atomic.
RACY = f"""and.b32 %r5, %i, 3;
LOOP: atom.global.add.u32 %r6, [%ticket], 1; mov.u32 %r7, %r6; mov.u32 %r8, %r7; bar.warp.sync 0;
sub.s32 %r5, %r5, 1; setp.ge.s32 %p1, %r5, 0; @%p1 bra LOOP;
bar.sync 0; {store("%r8")}"""
SMALL = {
    "overrides": {"compute_unit.count": 2, "compute_unit.max_thread_blocks": 2, "launch_us": 0.01}
}


@pytest.fixture(scope="module")
def racy(tmp_path_factory):
    buffers = {"ticket": words(1), "out": words(7 * 70)}
    return program_of(tmp_path_factory.mktemp("racy"), RACY, buffers, grid=7, block=70, repeat=2)


def state_of(debugger):
    warps = [(block, warp, launch) for launch in (0, 1) for block in (0, 3, 6) for warp in range(3)]
    registers = [
        [(r.name, r.values[r.live].tolist()) for r in debugger.registers(*w)] for w in warps
    ]
    timings = [timing.to_dict() for timing in debugger.simulation.timings()]
    return (
        debugger.cycle,
        debugger.buffer("out").tolist(),
        [vars(debugger.warp(*w)) for w in warps],
        registers,
        timings,
    )


MOVES = st.one_of(
    st.integers(0, 6000),
    st.tuples(st.integers(0, 1), st.integers(0, 6), st.integers(0, 2), st.integers(0, 50)),
)


@given(st.lists(MOVES, max_size=6), st.integers(0, 6000))
def test_any_moves_reach_the_state_of_a_straight_run(racy, moves, cycle):
    wandering, straight = racy.debug(**SMALL), racy.debug(**SMALL)
    for move in moves:
        if isinstance(move, int):
            wandering.seek(move)
        else:
            wandering.seek_instruction(WarpId(*move[:3]), move[3])
    wandering.seek(cycle)
    straight.seek(cycle)
    assert state_of(wandering) == state_of(straight)


def test_seeking_to_the_last_cycle_gives_the_result(racy):
    result, debugger = racy.simulate(**SMALL), racy.debug(**SMALL)
    assert result.cycles == sum(launch["cycles"] for launch in result.to_dict()["launches"])
    for cycle in (result.cycles - 1, 0, result.launches[0].cycles, result.cycles):
        debugger.seek(cycle)
        assert (debugger.cycle, debugger.is_finished) == (cycle, cycle == result.cycles)
    assert np.array_equal(debugger.buffer("out"), result.buffers["out"])


def test_each_step_is_one_instruction_as_written(racy):
    debugger, counts = racy.debug(**SMALL), []
    while debugger.warp(5, 2).status != "finished":
        debugger.step_instruction(5, 2)
        counts.append(debugger.warp(5, 2).executed)
    assert counts[:-1] == list(range(1, len(counts)))
    assert len(counts) * 7 * 3 == racy.run().launches[0].warp_instructions
    debugger.run()
    assert np.array_equal(debugger.buffer("out"), racy.simulate(**SMALL).buffers["out"])
    debugger.seek_last_instruction(WarpId(0, 5, 2))
    assert debugger.warp(5, 2).text == "ret"


def test_registers_by_lane_in_a_divergent_warp(tmp_path):
    body = f"""cvt.rn.f32.u32 %r5, %i; setp.lt.u32 %p1, %i, 8; @%p1 bra JOIN;
    add.f32 %r6, %r5, 0.5;
    neg.f32 %r5, %r6;
    JOIN: {store("%r5")}"""
    program = program_of(tmp_path, body, {"out": words(32)})
    debugger = program.debug()
    while debugger.warp().line != line_of(program, "neg.f32"):
        debugger.step_instruction()
    warp, registers = debugger.warp(), {r.name: r for r in debugger.registers()}
    assert (warp.active, warp.parked_lines) == (0xFFFFFF00, {line_of(program, "JOIN:")})
    assert registers["%r6"].values[registers["%r6"].live].tolist() == [
        lane + 0.5 for lane in range(8, 32)
    ]
    assert registers["%r5"].values[registers["%r5"].live].tolist() == list(range(8))


def test_a_fault_leaves_the_debugger_on_its_instruction(tmp_path):
    program = program_of(tmp_path, store("%i").replace(";", ";\n"), {"out": words(40)}, block=64)
    debugger = program.debug()
    with pytest.raises(guru.KernelFault) as fault:
        debugger.run()
    assert debugger.warp(0, fault.value.thread // 32).line == fault.value.line
    debugger.step(-5)
    assert not debugger.buffer("out")[32:].any()
