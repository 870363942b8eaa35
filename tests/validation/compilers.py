"""PTX from nvcc and from Triton. Neither needs a GPU."""

import functools
import hashlib
import os
import shutil
import subprocess

import numpy as np
import pytest

TRITON_TYPES = {
    "float32": "fp32",
    "float16": "fp16",
    "bfloat16": "bf16",
    "float8_e4m3fn": "fp8e4nv",
    "float8_e5m2": "fp8e5",
    "int32": "i32",
    "int8": "i8",
}


@functools.cache
def nvcc(*args, stdin=""):
    if not shutil.which("nvcc"):
        pytest.skip("nvcc is not on PATH")
    done = subprocess.run(["nvcc", *args], input=stdin, capture_output=True, text=True)
    if done.returncode:
        pytest.fail(done.stdout + done.stderr, pytrace=False)
    return done.stdout


def compile_cuda(source, flags, cache):
    flags = ["-ptx", "-std=c++17", *flags]
    key = hashlib.sha256(repr((nvcc("--version"), flags, source)).encode())
    ptx = cache / f"{key.hexdigest()[:16]}.ptx"
    if not ptx.exists():
        partial = ptx.with_suffix(f".{os.getpid()}")
        nvcc(*flags, "-x", "cu", "-", "-o", partial, stdin=source)
        partial.replace(ptx)
    return ptx.read_text()


def compile_triton(function, args, arch, warps, stages):
    """Specialises on multiples of 16 as a real launch does, which is what allows wide copies."""
    from triton import compile
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    signature, constants, attributes = {}, {}, {}
    for index, name in enumerate(function.arg_names):
        value = args[name]
        if name.isupper():
            signature[name], constants[name] = "constexpr", value
        elif isinstance(value, np.ndarray):
            signature[name] = "*" + TRITON_TYPES[value.dtype.name]
        else:
            signature[name] = "i32" if isinstance(value, int) else "fp32"
        if signature[name][0] == "*" or (signature[name] == "i32" and value % 16 == 0):
            attributes[index,] = [["tt.divisibility", 16]]
    return compile(
        ASTSource(function, signature, constants, attributes),
        GPUTarget("cuda", arch, 32),
        {"num_warps": warps, "num_stages": stages},
    )
