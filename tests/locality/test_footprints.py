import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import guru
from tests.kernels import EXAMPLES, program_of, store, words


@given(
    st.sampled_from([1, 2, 4, 8]),
    st.sampled_from([1, 3, 32, 4096]),
    st.integers(1, 3000),
    st.integers(0, 99),
)
def test_a_gather_against_sets_of_bytes(tmp_path, size, granularity, reach, seed):
    indices = np.random.default_rng(seed).integers(0, reach, (3, 50), dtype=np.uint32)
    body = f"""add.u64 %rd1, %indices, %off; ld.global.u32 %r5, [%rd1];
    mad.wide.u32 %rd2, %r5, {size}, %x; ld.global.u{8 * size} %rd3, [%rd2]; {store("%r5")}"""
    buffers = {"indices": indices, "x": np.zeros(reach * size, "u1"), "out": words(150)}
    program = program_of(tmp_path, body, buffers, grid=3, block=50)
    locality, at = program.locality(granularity), program.plan.addresses

    def units(name, elements, size):
        return {
            (at[name] + int(e) * size + byte) // granularity
            for e in elements
            for byte in range(size)
        }

    own = [range(50 * block, 50 * block + 50) for block in range(3)]
    reads = [units("indices", own[b], 4) | units("x", indices[b], size) for b in range(3)]
    for block in range(3):
        assert locality.read_bytes(block) == len(reads[block]) * granularity
        assert locality.written_bytes(block) == len(units("out", own[block], 4)) * granularity
    assert locality.common_bytes(0, 2) == len(reads[0] & reads[2]) * granularity


def test_gemm_shares_rows_and_columns():
    locality = guru.load(EXAMPLES / "gemm_naive.toml").locality()
    strip = 16 * 256 * 4
    assert locality.method == "executed"
    assert (locality.read_bytes(7), locality.written_bytes(7)) == (2 * strip, 16 * 16 * 4)
    assert [locality.common_bytes(7, other) for other in (8, 23, 24)] == [strip, strip, 0]
    assert [
        (row["name"], row["access"], row["summed_bytes"] // row["distinct_bytes"])
        for row in locality.to_dict()["buffers"]
    ] == [
        ("a", "read", 16),
        ("b", "read", 16),
        ("c", "write", 1),
    ]


def test_a_later_launch_sees_what_earlier_ones_wrote(tmp_path):
    body = """atom.global.add.u32 %r5, [%turn], 1; mad.wide.u32 %rd1, %r5, 4, %x;
    ld.global.u32 %r6, [%rd1];"""
    program = program_of(tmp_path, body, {"turn": words(1), "x": words(64)}, repeat=2)
    turn_read, turn_written, x = program.locality(launch=1).buffers
    assert (turn_read.is_written, turn_written.is_written) == (False, True)
    assert (x.name, x.starts.tolist(), x.ends.tolist()) == ("x", [128], [256])


@pytest.mark.parametrize(
    "ask",
    [lambda p: p.locality(launch=1), lambda p: p.locality(0), lambda p: p.locality().read_bytes(1)],
)
def test_what_does_not_exist_is_refused(tmp_path, ask):
    with pytest.raises(guru.GuruError):
        ask(program_of(tmp_path, "", {}))
