"""The twelve reference kernels, against NumPy's answers and GPGPU-Sim's exact counts."""

import csv
from pathlib import Path

import pytest

import guru
from tests.kernels import EXAMPLES
from tests.workloads import WORKLOADS, matches

_TABLE = (Path(__file__).parent / "benchmarks/gpgpu_sim.csv").read_text().splitlines()
BASELINE = {row["workload"]: row for row in csv.DictReader(_TABLE)}


@pytest.mark.parametrize("name", WORKLOADS)
def test_answers_and_instruction_counts(workload, execute, name):
    path, expected = workload(name)
    result = execute(guru.load(path))
    assert all(matches(result.buffers[buffer], answer) for buffer, answer in expected.items())
    [launch] = result.to_dict()["launches"]
    assert launch["warp_instructions"] == int(BASELINE[name]["warp_instructions"])


@pytest.mark.parametrize("name", WORKLOADS)
def test_sectors_and_the_accounts_that_must_balance(workload, name):
    result = guru.load(workload(name)[0]).simulate(gpu="v100")
    [launch] = result.to_dict()["launches"]
    count = launch["counters"]
    sectors = count["global_load_sectors"] + count["global_store_sectors"]
    assert sectors == int(BASELINE[name]["l1_sectors"])

    assert count["l1_read_sectors"] == count["global_load_sectors"]
    assert count["l2_read_sectors"] == count["l1_read_sectors"] - count["l1_read_hit_sectors"]
    assert count["l2_write_sectors"] == count["global_store_sectors"]
    assert count["l2_atomic_sectors"] == count["global_atomic_sectors"]
    misses = count["l2_read_sectors"] - count["l2_read_hit_sectors"]
    assert misses <= count["dram_read_bytes"] / 32 <= misses + count["l2_atomic_sectors"]

    stalls = sum(sum(row["stall_cycles"].values()) for row in launch["instructions"])
    assert stalls + count["issue_cycles"] == count["warp_cycles"]
    assert count["issue_cycles"] <= launch["cycles"] * 80 * 4
    assert count["dram_read_bytes"] <= launch["time_us"] * 900_000

    dram = result.timeline.activity[:, -32:].sum(axis=(0, 1)) * 32
    assert dram.tolist() == [count["dram_read_bytes"], count["dram_write_bytes"]]


def test_the_gallery_has_every_reference_kernel():
    assert {path.stem for path in EXAMPLES.glob("*.toml")} == set(WORKLOADS)
    for path in EXAMPLES.glob("*.toml"):
        assert guru.load(path).run().launches[0].launch.spec.kernel == path.stem
