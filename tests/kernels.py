"""Small kernels for tests, written as a body of PTX."""

import json
from pathlib import Path

import numpy as np
import pytest

import guru
import guru_resources

EXAMPLES = guru_resources.FOLDER / "examples"
SHARED = Path(__file__).parents[2] / "shared"
HEADER = ".version 8.7\n.target sm_90\n.address_size 64\n"

needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="../shared is not on this machine")


def kernel_text(body, buffers, before=""):
    """Buffer `x` is in %x, and %i is the thread's number in the grid, %off four times that."""
    params = ", ".join(f".param .u64 {name}" for name in buffers)
    loads = "".join(f".reg .u64 %{name}; ld.param.u64 %{name}, [{name}];\n" for name in buffers)
    return (
        f"{HEADER}{before}\n.visible .entry k({params}) {{\n"
        ".reg .pred %p<16>; .reg .b16 %h<16>; .reg .b32 %r<64>, %i; .reg .f32 %f<16>;\n"
        f".reg .b64 %rd<32>, %off;\n{loads}"
        "mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x;\n"
        "mad.lo.u32 %i, %r0, %r1, %r2; mul.wide.u32 %off, %i, 4;\n"
        f"{body}\nret;\n}}\n"
    )


def write_launch(folder, ptx, buffers, launches, top=""):
    (folder / "k.ptx").write_text(ptx)
    lines = ['ptx = "k.ptx"', top]
    for name, data in buffers.items():
        np.save(folder / f"{name}.npy", data)
        lines += [f"[buffers.{name}]", f'file = "{name}.npy"']
    for launch in launches:
        lines += ["[[launch]]", *(f"{key} = {json.dumps(x)}" for key, x in launch.items())]
    (folder / "launch.toml").write_text("\n".join(lines) + "\n")
    return folder / "launch.toml"


def write_kernel(folder, body, buffers, grid=1, block=32, before="", repeat=1, top="", **more):
    launch = {"kernel": "k", "grid": grid, "block": block, "args": list(buffers), **more}
    return write_launch(folder, kernel_text(body, buffers, before), buffers, [launch] * repeat, top)


def program_of(folder, body, buffers, **options):
    return guru.load(write_kernel(folder, body, buffers, **options))


def line_of(program, text):
    """The first line of the PTX that holds the text."""
    return next(n for n, line in enumerate(program.module.text.split("\n"), 1) if text in line)


def words(count):
    return np.zeros(count, np.uint32)


def store(register):
    """Writes a 32-bit register to the thread's own element of `out`."""
    return f"add.u64 %rd31, %out, %off; st.global.b32 [%rd31], {register};"


def apply(folder, instructions, result, *inputs):
    """Run each instruction on every element. `d` is its result, and `a`, `b`, ... its inputs.

    `result` is the result's dtype. A bool is a predicate, and a byte lies in a 16-bit register.
    """
    count = len(inputs[0])
    out = np.zeros((len(instructions), count), result)
    buffers = {**dict(zip(("in_a", "in_b", "in_c", "in_e"), inputs, strict=False)), "out": out}
    lines = [f"setp.ge.u32 %p0, %i, {count}; @%p0 ret;"]
    for name, data in buffers.items():
        register, bits = name[-1].replace("t", "d"), 8 * data.itemsize
        lines.append(f"mad.wide.u32 %{name}, %i, {data.itemsize}, %{name};")
        lines.append(f".reg .{'pred' if data.dtype == bool else f'b{max(bits, 16)}'} {register};")
        if name != "out" and data.dtype == bool:
            lines.append(f"ld.u8 %h0, [%{name}]; setp.ne.u16 {register}, %h0, 0;")
        elif name != "out":
            lines.append(f"ld.b{bits} {register}, [%{name}];")
    for row, instruction in enumerate(instructions):
        address = f"[%out + {row * out[0].nbytes}]"
        if out.dtype == bool:
            lines.append(f"{instruction}; selp.u16 %h0, 1, 0, d; st.u8 {address}, %h0;")
        else:
            lines.append(f"{instruction}; st.b{8 * out.itemsize} {address}, d;")
    program = program_of(folder, "\n".join(lines), buffers, grid=-(-count // 64), block=64)
    return program.run().buffers["out"]
