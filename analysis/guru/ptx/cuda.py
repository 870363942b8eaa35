"""Compiles CUDA source to PTX, with NVRTC if it is installed and else with nvcc."""

import re
import shutil
import subprocess
import tempfile
from importlib import util
from pathlib import Path

from guru.errors import GuruError

_ARCHITECTURES = ("compute_80", "compute_90a")  # the second, for source that needs it
_FIRST_ERROR = re.compile(r"^(.+?)[(:](\d+)(?:\)|:\d+): [\w ]*error[^:]*: (.*)", re.MULTILINE)

# NVRTC has no host headers. What device code wants of them is built in, or is in libcu++.
_INTEGERS = "".join(
    f"using cuda::std::{sign}int{bits}_t;" for sign in ("", "u") for bits in (8, 16, 32, 64, "ptr")
)
_C_HEADERS = {
    **dict.fromkeys(("assert", "stddef", "stdio", "stdlib", "string"), ""),
    "float": "#include <cuda/std/cfloat>",
    "limits": "#include <cuda/std/climits>",
    "stdint": f"#include <cuda/std/cstdint>\n{_INTEGERS} namespace std {{ {_INTEGERS} }}",
    "math": """#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
#define M_PI 3.14159265358979323846""",
}
_HEADERS = {
    name: f"#pragma once\n{text}\n"
    for stem, text in _C_HEADERS.items()
    for name in (f"{stem}.h", f"c{stem}")
}


def _package_folders(name: str) -> list[str]:
    spec = util.find_spec(name)
    return list(spec.submodule_search_locations or []) if spec else []


def _with_nvrtc(source: str, path: Path, architecture: str) -> tuple[str, str]:
    """The PTX, or nothing, and what the compiler said."""
    from cuda.bindings import nvrtc

    patterns = ("*/include", "*/include/cccl")
    folders = [
        f for root in _package_folders("nvidia") for p in patterns for f in Path(root).glob(p)
    ]
    options = [f"-arch={architecture}", "-lineinfo", *(f"-I{f}" for f in (path.parent, *folders))]
    options += ["-default-device", "--pre-include=math.h"]
    texts, names = ([x.encode() for x in xs] for xs in (_HEADERS.values(), _HEADERS))
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), bytes(path), len(names), texts, names)
    try:
        [status] = nvrtc.nvrtcCompileProgram(program, len(options), [x.encode() for x in options])
        log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
        nvrtc.nvrtcGetProgramLog(program, log)
        ptx = bytearray(0 if status else nvrtc.nvrtcGetPTXSize(program)[1])
        if ptx:
            nvrtc.nvrtcGetPTX(program, ptx)
    finally:
        nvrtc.nvrtcDestroyProgram(program)
    return ptx.decode(errors="replace").rstrip("\0"), log.decode(errors="replace").rstrip("\0")


def _with_nvcc(source: str, path: Path, architecture: str) -> tuple[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        ptx = Path(folder, "out.ptx")
        command = ["nvcc", "-x", "cu", "-ptx", "-lineinfo", f"-arch={architecture}", "-o", str(ptx)]
        # nvcc hands file names to a shell, so it sees only one of Guru's making.
        copy = Path(folder, "in.cu")
        name = str(path).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "")
        copy.write_text(f'#line 1 "{name}"\n{source}', encoding="utf-8")
        done = subprocess.run(
            [*command, "-I.", str(copy)],
            cwd=path.parent,
            capture_output=True,
            text=True,
            errors="replace",
        )
        return ptx.read_text("utf-8", "replace") if ptx.exists() else "", done.stdout + done.stderr


def compile_cuda(source: str, path: Path) -> str:
    """nvcc also takes a file with host code in it, which NVRTC does not."""
    has_nvrtc = _package_folders("cuda") and util.find_spec("cuda.bindings")
    compilers = [_with_nvrtc] * bool(has_nvrtc) + [_with_nvcc] * bool(shutil.which("nvcc"))
    if not compilers:
        raise GuruError('a .cu file needs nvcc on PATH, or `pip install ".[cuda]"`', path)
    for compiler in compilers:
        logs = []
        for architecture in _ARCHITECTURES:
            ptx, log = compiler(source, path.absolute(), architecture)
            if ptx:
                return ptx
            logs.append(log)
    if first := _FIRST_ERROR.search(logs[0]):
        is_own = Path(first[1]) == path.absolute()
        hint = " (with NVRTC; nvcc on PATH also takes host code)" * (compiler is _with_nvrtc)
        raise GuruError(first[3] + hint, path if is_own else path.parent / first[1], int(first[2]))
    raise GuruError(f"the compiler failed: {logs[0].strip()[:500]}", path)
