"""Write the reference workloads: `python -m tests.workloads OUT_DIR [--scale N] [NAME ...]`.

Each becomes a folder with launch.toml, kernel.ptx, its input buffers,
expected/NAME.npy (computed with NumPy) and main.cu, a CUDA host program that makes
the same launches on a real GPU or under another simulator.
"""

import argparse
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import guru_resources

SOURCE = guru_resources.FOLDER / "examples/reference.cu"


@dataclass
class Launch:
    kernel: str
    grid: list[int]
    block: list[int]
    args: list[str | int | float]
    shared_bytes: int = 0


@dataclass
class Workload:
    buffers: dict[str, np.ndarray]
    launches: list[Launch]
    expected: dict[str, np.ndarray]


def floats(seed: int, *shape: int) -> np.ndarray:
    return np.random.default_rng(seed).random(shape, dtype=np.float32)


def saxpy(scale: int) -> Workload:
    n = 1_000_003 * scale**2
    x, y = floats(1, n), floats(2, n)
    launch = Launch("saxpy", [-(-n // 256)], [256], [n, 1.5, "x", "y"])
    return Workload({"x": x, "y": y}, [launch], {"y": 1.5 * x + y})


def gemm(kernel: str, scale: int) -> Workload:
    n = 256 * scale
    a, b = floats(1, n, n), floats(2, n, n)
    launch = Launch(kernel, [n // 16, n // 16], [16, 16], [n, "a", "b", "c"])
    return Workload({"a": a, "b": b, "c": np.zeros_like(a)}, [launch], {"c": a @ b})


def transpose(kernel: str, scale: int) -> Workload:
    n = 1024 * scale
    src = floats(1, n, n)
    launch = Launch(kernel, [n // 32, n // 32], [32, 8], [n, "src", "dst"])
    return Workload({"src": src, "dst": np.zeros_like(src)}, [launch], {"dst": src.T.copy()})


def stencil(scale: int) -> Workload:
    n = 1024 * scale
    s = floats(1, n, n)
    dst = np.zeros_like(s)
    dst[1:-1, 1:-1] = 0.2 * (
        s[1:-1, 1:-1] + s[1:-1, :-2] + s[1:-1, 2:] + s[:-2, 1:-1] + s[2:, 1:-1]
    )
    launch = Launch("stencil", [n // 32, n // 8], [32, 8], [n, "src", "dst"])
    return Workload({"src": s, "dst": np.zeros_like(s)}, [launch], {"dst": dst})


def matvec_rows(scale: int) -> Workload:
    n = 1024 * scale
    a, x = floats(1, n, n), floats(2, n)
    launch = Launch("matvec_rows", [n // 64], [64], [n, "a", "x", "y"])
    return Workload({"a": a, "x": x, "y": np.zeros_like(x)}, [launch], {"y": a @ x})


def reduce_sum(scale: int) -> Workload:
    n = 2**21 * scale**2
    values = np.random.default_rng(1).integers(-9, 10, n, dtype=np.int32)
    launch = Launch("reduce_sum", [320], [256], [n, "values", "total"])
    buffers = {"values": values, "total": np.zeros(1, np.int32)}
    return Workload(buffers, [launch], {"total": np.array([values.sum()], np.int32)})


def histogram(scale: int) -> Workload:
    n = 2**20 * scale**2
    data = np.random.default_rng(1).integers(0, 256, n, dtype=np.uint8)
    launch = Launch("histogram", [160], [256], [n, "bytes", "counts"])
    counts = np.bincount(data, minlength=256).astype(np.uint32)
    return Workload({"bytes": data, "counts": np.zeros_like(counts)}, [launch], {"counts": counts})


def spmv_csr(scale: int) -> Workload:
    rows = 32768 * scale**2
    rng = np.random.default_rng(1)
    row_of = np.repeat(np.arange(rows), rng.geometric(1 / 12, rows))
    starts = np.searchsorted(row_of, np.arange(rows + 1)).astype(np.int32)
    cols = ((row_of + rng.integers(-2000, 2000, row_of.size)) % rows).astype(np.int32)
    vals, x = floats(2, cols.size), floats(3, rows)
    y = np.bincount(row_of, vals * x[cols], rows).astype(np.float32)
    buffers = {"starts": starts, "cols": cols, "vals": vals, "x": x, "y": np.zeros_like(y)}
    return Workload(buffers, [Launch("spmv_csr", [rows // 128], [128], [rows, *buffers])], {"y": y})


def collatz(scale: int) -> Workload:
    n = 16384 * scale**2
    value, steps = np.arange(1, n + 1, dtype=np.uint64), np.zeros(n, np.int32)
    while (live := value != 1).any():
        value[live] = np.where(value[live] & 1, 3 * value[live] + 1, value[live] // 2)
        steps += live
    launch = Launch("collatz", [n // 128], [128], [n, "steps"])
    return Workload({"steps": np.zeros_like(steps)}, [launch], {"steps": steps})


WORKLOADS = {
    "saxpy": saxpy,
    "gemm_naive": lambda scale: gemm("gemm_naive", scale),
    "gemm_tiled": lambda scale: gemm("gemm_tiled", scale),
    "transpose_naive": lambda scale: transpose("transpose_naive", scale),
    "transpose_tiled": lambda scale: transpose("transpose_tiled", scale),
    "transpose_padded": lambda scale: transpose("transpose_padded", scale),
    "stencil": stencil,
    "matvec_rows": matvec_rows,
    "reduce_sum": reduce_sum,
    "histogram": histogram,
    "spmv_csr": spmv_csr,
    "collatz": collatz,
}


def launch_file(work: Workload) -> str:
    lines = ['ptx = "kernel.ptx"']
    for name in work.buffers:
        lines += ["", f"[buffers.{name}]", f'file = "{name}.npy"']
    for launch in work.launches:
        lines += ["", "[[launch]]"]
        lines += [f"{key} = {json.dumps(value)}" for key, value in vars(launch).items()]
    return "\n".join(lines) + "\n"


HOST_PRELUDE = """\
#include <cstdio>
#include <cstdlib>
#include "kernels.cu"

// The data of a .npy file is its last `size` bytes.
static void* upload(const char* path, long size) {
  void *host = malloc(size), *device;
  FILE* file = fopen(path, "rb");
  if (!file || fseek(file, -size, SEEK_END) || !fread(host, size, 1, file)) exit(2);
  cudaMalloc(&device, size);
  cudaMemcpy(device, host, size, cudaMemcpyHostToDevice);
  return device;
}

static void download(const char* path, void* device, long size) {
  void* host = malloc(size);
  if (cudaMemcpy(host, device, size, cudaMemcpyDeviceToHost) != cudaSuccess) exit(3);
  FILE* file = fopen(path, "wb");
  fwrite(host, size, 1, file);
  fclose(file);
}

struct Pointer {
  void* address;
  template <class T> operator T*() const { return (T*)address; }
};
"""


def host_program(work: Workload) -> str:
    body = [f'Pointer {n}_{{upload("{n}.npy", {b.nbytes})}};' for n, b in work.buffers.items()]
    for launch in work.launches:
        grid, block = (f"dim3({', '.join(map(str, d))})" for d in (launch.grid, launch.block))
        args = ", ".join(f"{a}_" if isinstance(a, str) else str(a) for a in launch.args)
        body.append(f"{launch.kernel}<<<{grid}, {block}, {launch.shared_bytes}>>>({args});")
    body += [f'download("{n}.out", {n}_.address, {e.nbytes});' for n, e in work.expected.items()]
    return HOST_PRELUDE + "\nint main() {\n" + "".join(f"  {line}\n" for line in body) + "}\n"


def write(work: Workload, folder: Path) -> Path:
    (folder / "expected").mkdir(parents=True, exist_ok=True)
    for name, data in work.buffers.items():
        np.save(folder / f"{name}.npy", data)
    for name, data in work.expected.items():
        np.save(folder / "expected" / f"{name}.npy", data)
    shutil.copyfile(SOURCE, folder / "kernels.cu")
    shutil.copyfile(SOURCE.with_suffix(".ptx"), folder / "kernel.ptx")
    (folder / "main.cu").write_text(host_program(work))
    (folder / "launch.toml").write_text(launch_file(work))
    return folder / "launch.toml"


def matches(actual: np.ndarray, expected: np.ndarray) -> bool:
    """Floats are summed in another order than NumPy's; integers must be exact."""
    if expected.dtype.kind == "f":
        return np.allclose(actual, expected, rtol=1e-4, atol=0)
    return np.array_equal(actual, expected)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(WORKLOADS)}")
    parser.add_argument("--scale", type=int, default=1, help="multiplies each side of the problem")
    options = parser.parse_intermixed_args()
    for name in options.names or WORKLOADS:
        print(write(WORKLOADS[name](options.scale), options.out / name))


if __name__ == "__main__":
    main()
