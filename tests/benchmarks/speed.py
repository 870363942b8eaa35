"""Guru's speed beside GPGPU-Sim's: `python -m tests.benchmarks.speed [--scale N] [NAME ...]`.

Each figure is the median of the CPU seconds of `guru.load(...)` and one `simulate` or `run`, in a
process of its own that has compiled everything before. docs/speed.md explains the two baselines.
"""

import argparse
import csv
import multiprocessing
import resource
import tempfile
import time
import zlib
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np

import guru
from tests.workloads import WORKLOADS, matches, write

MODES = {"timing_s": lambda p: p.simulate(gpu="v100"), "functional_s": lambda p: p.run()}


def table(name):
    rows = csv.DictReader(Path(__file__).with_name(name).read_text().splitlines())
    return {row["workload"]: row for row in rows}


def cpu_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def yardstick_s():
    data = np.random.default_rng(0).integers(0, 16, 2_000_000, dtype=np.uint8)
    return min(cpu_seconds(lambda: zlib.compress(data, 6)) for _ in range(3))


def measure(path, repeats):
    figures = {"yardstick_s": yardstick_s()}
    for mode, execute in MODES.items():
        result = execute(guru.load(path))
        for answer in path.parent.glob("expected/*.npy"):
            if not matches(result.buffers[answer.stem], np.load(answer)):
                raise ValueError(f"{path.parent.name}: {answer.stem} is wrong")
        figures["warp_instructions"] = result.launches[0].warp_instructions
        del result
        times = (cpu_seconds(lambda run=execute: run(guru.load(path))) for _ in range(repeats))
        figures[mode] = median(times)
    return figures | {"peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}


def speed_up(figures, baseline, mode):
    """At another scale, GPGPU-Sim is taken to keep its instructions a second."""
    size = figures["warp_instructions"] / int(baseline["warp_instructions"])
    machine = figures["yardstick_s"] / float(baseline["yardstick_s"])
    return float(baseline[mode]) * size * machine / figures[mode]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--scale", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_intermixed_args()
    baselines = table("gpgpu_sim.csv"), table("gpgpu_sim_beside.csv")
    headings = [
        f"{m} {x}" for m in ("simulate", "run") for x in ("ms", "M/s", "× table", "× beside")
    ]
    print("| workload |", " | ".join(headings), "| peak MB |")
    rows = []
    for name in options.names or WORKLOADS:
        with (
            tempfile.TemporaryDirectory() as folder,
            multiprocessing.get_context("spawn").Pool(1) as pool,
        ):
            path = write(WORKLOADS[name](options.scale), Path(folder, name))
            figures = pool.apply(measure, (path, options.repeats))
        rows.append([])
        for mode in MODES:
            rows[-1] += [1000 * figures[mode], figures["warp_instructions"] / figures[mode] / 1e6]
            rows[-1] += [speed_up(figures, baseline[name], mode) for baseline in baselines]
        rows[-1].append(figures["peak_mb"])
        print(f"| {name} |", " | ".join(f"{x:.{x < 100:d}f}" for x in rows[-1]), "|", flush=True)
    means = map(geometric_mean, zip(*rows, strict=True))
    print("| geometric mean |", " | ".join(f"{x:.{x < 100:d}f}" for x in means), "|")


if __name__ == "__main__":
    main()
