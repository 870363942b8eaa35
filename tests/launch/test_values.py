"""What a launch file's values become, against ctypes, which lays structs out as C does."""

import ctypes

import numpy as np
import pytest

import guru
from tests.kernels import HEADER

# Copies the 64 bytes of `s`, then those of `table`, to `out`.
COPIES = (
    f"{HEADER}.const .align 4 .b8 table[64]; .global .f64 scale = 0d4000000000000000;\n"
    ".entry _Z4copyPj1S(.param .u64 out, .param .align 8 .b8 s[64]) {\n"
    ".reg .b64 %o, %x; .reg .b32 %r; ld.param.u64 %o, [out];\n"
    + "".join(
        f"ld.param.b32 %r, [s+{n}]; st.global.b32 [%o+{n}], %r;\n"
        f"ld.const.b32 %r, [table+{n}]; st.global.b32 [%o+{64 + n}], %r;\n"
        for n in range(0, 64, 4)
    )
    + "ld.global.f64 %x, [scale]; add.f64 %x, %x, %x; st.global.f64 [scale], %x;\n}\n"
)


@pytest.fixture
def load(tmp_path):
    def load(struct="[]", out='"out"', top="", more=""):
        (tmp_path / "k.ptx").write_text(COPIES)
        (tmp_path / "k.toml").write_text(
            f'ptx = "k.ptx"\nbuffers.out = {{ dtype = "uint32", shape = [64] }}\n{top}\n'
            f'[[launch]]\nkernel = "copy"\ngrid = 1\nblock = 1\nargs = [{out}, {struct}]\n{more}'
        )
        return guru.load(tmp_path / "k.toml")

    return load


def structure(*types):
    fields = [(f"f{n}", member) for n, member in enumerate(types)]
    return type("Struct", (ctypes.Structure,), {"_fields_": fields})


def test_a_struct_is_laid_out_as_in_c(load):
    program = load(
        '[{u8=200}, {f32=1.5}, {s16=[-1, 2, 3]}, [{f64=0.1}, {s32=-7}], {s8=-2}, "out[3]"]'
    )
    inner = structure(ctypes.c_double, ctypes.c_int32)
    outer = structure(
        ctypes.c_uint8, ctypes.c_float, ctypes.c_int16 * 3, inner, ctypes.c_int8, ctypes.c_uint64
    )
    expected = outer(200, 1.5, (-1, 2, 3), inner(0.1, -7), -2, program.plan.addresses["out"] + 12)
    assert program.run().buffers["out"].tobytes()[:64] == bytes(expected).ljust(64, b"\0")


@pytest.mark.parametrize("pointer", ["out + 20", "out[5]", "out+20"])
def test_a_pointer_with_an_offset(load, pointer):
    out = load("[{skip = 4}, {s32 = 9}]", f'"{pointer}"').run().buffers["out"]
    assert np.flatnonzero(out).tolist() == [6]


def test_a_table_of_pointers(load):
    program = load(top='buffers.rows = { dtype = "uint64", shape = [2], points_to = "out[1]" }')
    assert program.run().buffers["rows"].tolist() == [program.plan.addresses["out"] + 4] * 2


@pytest.mark.parametrize("value", ["{ u32 = [0, 1, 2] }", '{ buffer = "w" }'])
def test_module_variables_are_set(load, value):
    top = 'buffers.w = { dtype = "int32", shape = [3], fill = "arange" }\n'
    out = load(top=f"{top}variables.table = {value}").run().buffers["out"]
    assert out[16:32].tolist() == [0, 1, 2] + [0] * 13


def test_a_repeated_launch_sees_what_the_last_one_left(load, execute):
    result = execute(load(top="variables.scale = 3", more="repeat = 4"))
    assert len(result.launches) == 4
    assert result.variables["scale"].view(np.float64).tolist() == [48]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"struct": "[{ u8 = 256 }]"}, "does not fit"),
        ({"struct": "[{ u7 = 1 }]"}, "is not one of"),
        ({"struct": "[{ skip = 64 }, { s32 = 1 }]"}, "takes 68 bytes"),
        ({"struct": "[1.5]"}, "1.5 needs its type, such as { f32 = 1.5 }"),
        ({"struct": "5"}, "must be a list"),
        ({"out": '"otu + 4"'}, "did you mean out"),
        ({"top": "variables.tabel = [1]"}, "did you mean table"),
        ({"top": 'variables.table = { buffer = "out" }'}, "has 64 bytes, and out 256"),
        ({"more": "repeat = 1000000"}, "10,?000"),
    ],
)
def test_wrong_values_are_named(load, options, cause):
    with pytest.raises(guru.GuruError, match=cause):
        load(**options)
