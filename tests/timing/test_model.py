"""Small kernels whose timing follows from the profile by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import guru
from guru.timing.placement import Placement
from guru.timing.profile import find_gpu
from tests.kernels import EXAMPLES, line_of, program_of, store, words


def timed(program, **options):
    return program.simulate(**{"gpu": "v100"} | options).launches[-1]


def cycles_each(folder, make, **options):
    """The cost of one more repetition, which leaves out all fixed costs."""
    few, many = (timed(make(folder, count), **options).cycles for count in (64, 128))
    return (many - few) / 64


@pytest.mark.parametrize(
    ("instruction", "latency"),
    [
        ("fma.rn.f32 %f1, %f1, %f1, %f1", 4),
        ("add.f64 %rd1, %rd1, %rd1", 8),
        ("ex2.approx.f32 %f1, %f1", 21),
        ("ld.shared.u32 %r5, [%r5]", 24),
        ("mov.u32 %r5, %r5", 0),
    ],
)
def test_a_dependent_chain_shows_the_latency(tmp_path, instruction, latency):
    def make(folder, count):
        body = f"{instruction};\n" * count + "st.shared.u32 [%r5], %r5;"
        return program_of(folder, body, {}, shared_bytes=4)

    assert cycles_each(tmp_path, make) == latency


@pytest.mark.parametrize(
    ("instruction", "lanes"),
    [
        ("add.f32 %f1, %f2, %f2", 64),
        ("add.f64 %rd1, %rd2, %rd2", 32),
        ("sin.approx.f32 %f1, %f2", 16),
    ],
)
def test_independent_warps_reach_a_pipes_throughput(tmp_path, instruction, lanes):
    def make(folder, count):
        return program_of(folder, f"{instruction};\n" * count, {}, block=1024)

    assert cycles_each(tmp_path, make) == pytest.approx(1024 / lanes, rel=0.02)


@pytest.mark.parametrize(
    ("lines", "modifier", "latency"), [(16, "", 28), (16, ".cg", 212), (4096, "", 434)]
)
def test_a_pointer_chase_shows_each_levels_latency(tmp_path, lines, modifier, latency):
    def make(folder, count):
        chain = np.zeros((lines, 16), np.uint64)
        base = program_of(folder, "", {"chain": chain}).plan.addresses["chain"]
        chain[:, 0] = base + 128 * ((np.arange(lines) + 1) % lines)
        body = f"ld.global{modifier}.u64 %chain, [%chain];\n" * count + "st.global.u64 [%chain], 0;"
        return program_of(folder, body, {"chain": chain}, block=1)

    assert cycles_each(tmp_path, make) == pytest.approx(latency, abs=2)


def test_a_stream_runs_at_the_drams_bandwidth_whatever_the_clock(tmp_path):
    body = """mad.wide.u32 %rd1, %i, 16, %x; ld.global.v4.u32 {%r4, %r5, %r6, %r7}, [%rd1];
    setp.eq.u32 %p1, %r4, 1; @%p1 trap;"""
    program = program_of(tmp_path, body, {"x": words(1 << 23)}, grid=1 << 13, block=256)
    for clock_mhz in (1380, 2000):
        timing = timed(program, overrides={"clock_mhz": clock_mhz, "launch_us": 0})
        assert timing.counters["dram_read_bytes"] == 1 << 25
        assert 0.93 * 864 < (1 << 25) / timing.time_us / 1000 <= 864


def test_misses_on_one_sector_merge(tmp_path):
    body = "ld.global.u32 %r5, [%x]; add.u32 %r6, %r5, 1;"
    timing = timed(program_of(tmp_path, body, {"x": words(8)}, grid=4, block=256))
    count = timing.counters
    assert (count["l1_read_sectors"], count["l1_read_merged_sectors"]) == (32, 28)
    assert (
        count["l2_read_sectors"],
        count["l2_read_merged_sectors"],
        count["dram_read_bytes"],
    ) == (4, 3, 32)
    assert timing.stall_totals["global_memory"] > 32 * 380  # a merged miss still waits for DRAM


def test_a_bound_on_misses_bounds_the_bandwidth(tmp_path):
    body = "mad.wide.u32 %rd1, %i, 128, %x; ld.global.u32 %r5, [%rd1]; add.u32 %r5, %r5, 1;"
    program = program_of(tmp_path, body, {"x": words(1 << 15)}, block=1024)
    cycles = timed(program, overrides={"caches.L1.max_misses": 8, "launch_us": 0}).cycles
    assert cycles == pytest.approx(1024 / 8 * 434, rel=0.02)


@pytest.mark.parametrize(("caches", "dram_bytes"), [("warm", 0), ("cold", 4096)])
def test_l2_is_kept_between_launches_unless_they_are_cold(tmp_path, caches, dram_bytes):
    body = "add.u64 %rd1, %x, %off; ld.global.u32 %r5, [%rd1];"
    program = program_of(
        tmp_path, body, {"x": words(1024)}, block=1024, repeat=2, top=f'caches = "{caches}"'
    )
    count = timed(program).counters
    assert (count["l2_read_sectors"], count["dram_read_bytes"]) == (128, dram_bytes)


def test_what_does_not_fit_in_l2_is_written_back(tmp_path):
    program = program_of(tmp_path, store("%i"), {"out": words(1 << 20)}, grid=4096, block=256)
    assert timed(program).counters["dram_write_bytes"] == 0
    assert (
        timed(program, overrides={"caches.l2.size_kib": 1024}).counters["dram_write_bytes"]
        == 3 << 20
    )


@given(
    st.sampled_from([1, 4, 8, 16]), st.sampled_from([7, 40, 255]), st.randoms(use_true_random=False)
)
def test_sectors_and_bank_conflicts_of_any_addresses(tmp_path, size, reach, random):
    offsets = np.array(
        [random.randint(0, reach) * size if random.random() < 0.8 else -1 for _ in range(32)], "i4"
    )
    type, result = {
        1: ("u8", "%r6"),
        4: ("u32", "%r6"),
        8: ("u64", "%rd6"),
        16: ("v2.u64", "{%rd6, %rd7}"),
    }[size]
    body = f"""add.u64 %rd1, %offsets, %off; ld.global.u32 %r5, [%rd1]; setp.ge.s32 %p1, %r5, 0;
    cvt.u64.u32 %rd2, %r5; add.u64 %rd2, %rd2, %x; @%p1 st.global.{type} [%rd2], {result};
    @%p1 ld.shared.{type} {result}, [%r5];"""
    count = timed(
        program_of(tmp_path, body, {"offsets": offsets, "x": words(1024)}, shared_bytes=4096)
    ).counters
    assert count["global_store_sectors"] == len({offset // 32 for offset in offsets if offset >= 0})

    conflicts = 0
    for phase in offsets.reshape(max(size // 4, 1), -1):
        touched = {word for at in phase if at >= 0 for word in range(at // 4, (at + size + 3) // 4)}
        conflicts += max(np.bincount([word % 32 for word in touched], minlength=1).max() - 1, 0)
    assert count["shared_bank_conflicts"] == conflicts


def test_the_transposes_rank_as_on_hardware():
    naive, tiled, padded = (
        timed(guru.load(EXAMPLES / f"transpose_{x}.toml")) for x in ("naive", "tiled", "padded")
    )
    assert naive.cycles > tiled.cycles > padded.cycles
    assert tiled.counters["shared_bank_conflicts"] == 31 * 1024 * 1024 // 32


def test_stalls_are_charged_to_the_instruction_that_waits(tmp_path):
    program = program_of(
        tmp_path, "ld.global.u32 %r5, [%x];\nadd.u32 %r6, %r5, 1;", {"x": words(1)}
    )
    worst = max(timed(program).instructions(), key=lambda row: sum(row["stall_cycles"].values()))
    assert worst["line"] == line_of(program, "add.u32 %r6")
    assert worst["stall_cycles"] == {"global_memory": pytest.approx(434, abs=3)}


def test_a_later_load_is_hoisted_unless_a_store_may_alias_it(tmp_path):
    def cycles(space):
        body = f""".shared .u32 s; .global .u32 g; ld.global.u32 %r5, [%x]; add.u32 %r5, %r5, 1;
        st.{space}.u32 [{space[0]}], %r5; ld.global.u32 %r6, [%x+512]; st.shared.u32 [s], %r6;"""
        return timed(
            program_of(tmp_path, body, {"x": words(256)}), overrides={"launch_us": 0}
        ).cycles

    assert cycles("shared") < 1.5 * 434 < 2 * 434 < cycles("global")


def test_a_cost_can_be_overridden_without_changing_values_or_counts(tmp_path):
    program = program_of(
        tmp_path,
        f"ld.global.u32 %r5, [%out];\ndiv.u32 %r6, 99, %i;\n{store('%r6')}",
        {"out": words(32)},
    )
    line = line_of(program, "div.u32")
    plain, free = program.simulate(), program.simulate(costs={line: {"operations": 0}})
    assert free.cycles < plain.cycles - 60
    assert np.array_equal(free.buffers["out"], plain.buffers["out"])
    assert free.launches[0].warp_instructions == plain.launches[0].warp_instructions
    with pytest.raises(guru.GuruError, match="no instruction here"):
        program.simulate(costs={1: {"operations": 0}})


@pytest.mark.parametrize(
    ("launch", "blocks", "limiter"),
    [
        ({"block": 256}, 8, "warps"), ({"block": 32}, 32, "thread blocks"),
        ({"block": 128, "registers": 72}, 7, "registers"),
        ({"block": 64, "shared_bytes": 20000}, 4, "shared memory"),
    ],
)  # fmt: skip
def test_occupancy_limits_hold_at_every_cycle(tmp_path, launch, blocks, limiter):
    program = program_of(
        tmp_path,
        "ld.global.cg.u32 %r5, [%x]; add.u32 %r5, %r5, 1;",
        {"x": words(1)},
        grid=300,
        **launch,
    )
    result = program.simulate(gpu="v100", overrides={"compute_unit.count": 2})
    assert (result.launches[0].occupancy.thread_blocks, result.launches[0].occupancy.limiter) == (
        blocks,
        limiter,
    )
    tasks = result.timeline.launches[0].tasks
    own = tasks[tasks["unit"] == 0]
    assert max(((own["start"] <= at) & (at < own["end"])).sum() for at in own["start"]) == blocks


@pytest.mark.parametrize(
    ("launch", "cause"),
    [
        ({"block": 1024, "registers": 128}, "128 registers × 1024"),
        ({"shared_bytes": 100_000}, "has 98,304"),
    ],
)
def test_a_launch_that_the_gpu_cannot_hold_is_refused(tmp_path, launch, cause):
    with pytest.raises(guru.GuruError, match=rf"launch.toml:\d+: .*{cause}"):
        timed(program_of(tmp_path, "", {}, **launch))


def test_placement_is_data(tmp_path):
    program = program_of(
        tmp_path, f"mov.u32 %r5, %smid; {store('%r5')}", {"out": words(6)}, grid=6, block=1
    )
    options = {"gpu": "v100", "overrides": {"compute_unit.count": 3}}
    assert program.simulate(**options).buffers["out"].tolist() == [0, 1, 2, 0, 1, 2]
    result = program.simulate(scheduler=lambda *_: Placement([[5, 1, 2, 3], [], [4, 0]]), **options)
    assert result.buffers["out"].tolist() == [2, 0, 0, 0, 2, 0]
    assert result.timeline.launches[0].tasks["start"].argmin() == 5
    with pytest.raises(guru.GuruError, match="each of the 6 thread blocks once"):
        program.simulate(scheduler=lambda *_: Placement([[0, 1, 2, 3, 4, 4]]))


def test_a_profile_may_have_four_cache_levels_or_none(tmp_path):
    head, _, rest = find_gpu("v100").read_text().partition("[[caches]]")
    levels = [
        ("L0", 16, 1, 60),
        ("L1", 128, 10, 120),
        ("L2", 4096, 0, 220),
        ("Infinity Cache", 65536, 0, 420),
    ]
    caches = "".join(
        f'[[caches]]\nname = "{name}"\nsize_kib = {kib}\nshared_by = {sharers}\n'
        "ways = 8\nfetch_bytes = 128\nbytes_per_cycle = 128\n"
        f"latency_cycles = {latency}\nwrite_back = {str(not sharers).lower()}\n"
        for name, kib, sharers, latency in levels
    )
    dram = rest[rest.index("[dram]") :]
    (tmp_path / "deep.toml").write_text(head + caches + dram)
    (tmp_path / "bare.toml").write_text("caches = []\n" + head + dram)
    body = "ld.global.u32 %r5, [%x]; add.u32 %r5, %r5, 1;"
    program = program_of(tmp_path, body, {"x": words(32)}, grid=80, top='gpu = "deep.toml"')
    count = program.simulate().launches[0].counters
    reads = [count[f"{key}_read_sectors"] for key in ("l0", "l1", "l2", "infinity_cache")]
    assert (reads, count["dram_read_bytes"]) == ([80, 4 * 80, 4 * 8, 4], 128)
    assert timed(program, gpu=tmp_path / "bare.toml").counters["dram_read_bytes"] == 80 * 32


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"clok_mhz": 1}, "did you mean clock_mhz"),
        ({"dram.channels": 0}, "greater than or equal to 1"),
        ({"caches.l2.size_kib": 1}, "too small"),
        ({"clock_mhz": "fast"}, "should be a number"),
    ],
)
def test_impossible_settings(tmp_path, overrides, cause):
    with pytest.raises(guru.GuruError, match=cause):
        timed(program_of(tmp_path, "", {}), overrides=overrides)


def test_a_feature_that_the_gpu_lacks_runs_with_a_note(tmp_path):
    program = program_of(tmp_path, "redux.sync.add.u32 %r5, %i, -1;", {})
    assert "no redux" in timed(program).notes[0] and not timed(program, gpu="a100").notes


def test_the_same_input_gives_the_same_result_under_either_warp_scheduler():
    reports = [
        guru.load(EXAMPLES / "histogram.toml")
        .simulate(overrides={"compute_unit.warp_scheduling": policy})
        .to_dict()
        for policy in ("greedy-then-oldest", "round-robin") * 2
    ]
    assert reports[:2] == reports[2:] and reports[0] != reports[1]
