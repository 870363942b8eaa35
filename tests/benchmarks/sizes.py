"""Large PTX: `xvfb-run -a python -m tests.benchmarks.sizes`.

The modules are renamed copies of the reference kernels, and the long kernels a chain of one's body.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from guru.ptx.module import Module
from tests.benchmarks.window import REPEATS, report, start
from tests.kernels import EXAMPLES, HEADER

REFERENCE = Module.read(EXAMPLES / "reference.ptx")
KERNELS = {name: REFERENCE.text[span.start : span.end] for name, span in REFERENCE.spans.items()}


def wide_module(megabytes):
    copies = megabytes * 10**6 // sum(map(len, KERNELS.values())) + 1
    return HEADER + "\n".join(
        text.replace(name, f"{name}_{n}") for n in range(copies) for name, text in KERNELS.items()
    )


def long_kernel(lines):
    head, _, body = KERNELS["spmv_csr"].partition("{")
    body = body.rpartition("ret;")[0]
    copies = (re.sub(r"\$L__", f"$L{n}_", body) for n in range(lines // body.count("\n") + 1))
    return HEADER + head + "{\n" + "".join(f"{{{copy}}}\n" for copy in copies) + "ret;\n}\n"


def list_names(path):
    began = time.time()
    command = [Path(sys.executable).with_name("guru"), "inspect", path, "--names"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0
    return {"names": time.time() - began}, usage.ru_maxrss // 1024


def main():
    with tempfile.TemporaryDirectory() as folder:
        path, cache = Path(folder, "k.ptx"), f"{folder}/cache"
        start(str(EXAMPLES / "saxpy.toml"), cache)
        for megabytes in (5, 50, 200):
            path.write_text(wide_module(megabytes))
            runs, peaks = zip(*(list_names(path) for _ in range(REPEATS)), strict=True)
            report(f"{megabytes} MB, inspect in {max(peaks)} MB", runs)
            report(f"{megabytes} MB, window", [start(str(path), cache) for _ in range(REPEATS)])
        for lines in (2_500, 10_000, 40_000):
            path.write_text(long_kernel(lines))
            report(f"{lines} lines, window", [start(str(path), cache) for _ in range(REPEATS)])


if __name__ == "__main__":
    main()
