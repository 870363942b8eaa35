"""How much real PTX simulates from a guessed launch: `python -m tests.benchmarks.guesses FILE ...`.

Kernels that need a feature which Guru refuses (textures, surfaces, tensor maps, clusters,
device-side launch, tcgen05 or OptiX) are counted apart.
"""

import re
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import median

from guru import GuruError
from guru.execute.plan import Kernels
from guru.guess.launch import guess_launch
from guru.program import Program
from guru.ptx.module import Module

LEFT_OUT = re.compile(
    r"^(tex|tld4|txq|su|tcgen05|tensormap|mapa)|tensor|cluster|cudaLaunchDevice|_optix_|needs _rt_"
)


def outcome(module, name):
    kernels = Kernels(module)
    if any(LEFT_OUT.search(str(refusal)) for refusal in kernels.linkage(name).refusals):
        return "left out", ""
    try:
        program = Program(kernels, guess_launch(kernels, name))
        program.endless_after = 20_000_000  # so that a failure does not take half a minute
        result = program.simulate()
    except GuruError as error:
        return "failed", error.cause
    counters = result.launches[0].counters
    writes = counters["global_store_sectors"] + counters["global_atomic_sectors"]
    return "simulated" if writes else "simulated, writing nothing", ""


def main():
    counts, seconds = Counter(), []
    for path in map(Path, sys.argv[1:]):
        module = Module.read(path)
        for name in module.kernel_names:
            start = time.perf_counter()
            result, cause = outcome(module, name)
            took = time.perf_counter() - start
            counts[result] += 1
            seconds += [took] * (result != "left out")
            if result not in ("simulated", "left out") or took > 4:
                print(
                    f"{path.name} {name[:60]}: {result} {cause[:200]} ({took:.1f} s)",
                    flush=True,
                )
    print(dict(counts), f"median {median(seconds):.2f} s, longest {max(seconds):.1f} s")


if __name__ == "__main__":
    main()
