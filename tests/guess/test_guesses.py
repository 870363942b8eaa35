import json

import numpy as np
import pytest

import guru
from guru.guess.launch import BUDGET_INSTRUCTIONS
from guru.ptx.module import Module
from tests.kernels import EXAMPLES, HEADER

REFERENCE = EXAMPLES / "reference.ptx"
REGISTERS = ".reg .pred %p; .reg .b32 %r<9>; .reg .b64 %rd<9>; .reg .f64 %fd<3>;"


@pytest.fixture
def guess(tmp_path):
    def guess(params, body, before="", directives="", header=HEADER):
        text = f"{header}{before}\n.entry k({params}) {directives} {{\n{REGISTERS}\n{body}\n}}\n"
        (tmp_path / "k.ptx").write_text(text)
        program = guru.load(tmp_path / "k.ptx")
        return program.plan.launches[0].spec, program.simulate()

    return guess


@pytest.mark.parametrize("kernel", Module.read(REFERENCE).kernel_names)
def test_the_reference_kernels_do_real_work_in_little_time(kernel):
    report = guru.load(REFERENCE, kernel).run().to_dict()
    assert report["guessed"]
    assert 5_000 < report["launches"][0]["warp_instructions"] <= BUDGET_INSTRUCTIONS


def test_a_guess_gives_a_matrix_product_its_shapes():
    a, b, c = guru.load(REFERENCE, "gemm_tiled").run().buffers.values()
    assert a.dtype == np.float32 and a.shape == b.shape == c.shape == (len(a), len(a))
    assert np.allclose(c, a @ b, rtol=1e-4) and c.all()


def test_pointers_sizes_and_indices_inside_a_struct(guess):
    _, result = guess(
        ".param .align 8 .b8 s[32]",
        """ld.param.u32 %r1, [s]; mov.u32 %r2, %tid.x; setp.ge.u32 %p, %r2, %r1; @%p ret;
        ld.param.u64 %rd1, [s+8]; mad.wide.u32 %rd1, %r2, 4, %rd1; ld.global.s32 %r3, [%rd1];
        ld.param.u64 %rd2, [s+16]; mad.wide.s32 %rd2, %r3, 8, %rd2; ld.global.f64 %fd1, [%rd2];
        ld.param.u64 %rd3, [s+24]; mad.wide.u32 %rd3, %r2, 8, %rd3; st.global.f64 [%rd3], %fd1;""",
    )
    indices, values, out = result.buffers.values()
    assert (indices.dtype, values.dtype) == (np.int32, np.float64)
    assert len(set(indices)) > 100 and np.array_equal(out, values[indices]) and out.all()


STAGES = """mov.u32 %r1, %tid.x; mov.u32 %r2, pool; mad.lo.u32 %r2, %r1, 16, %r2;
    st.shared.u32 [%r2], %r1; ld.param.u64 %rd1, [out];
    mad.wide.u32 %rd1, %r1, 4, %rd1; st.global.u32 [%rd1], %r1;"""
POOL = ".extern .shared .align 16 .b8 pool[];"


def test_the_block_and_dynamic_shared_memory(guess):
    launch, result = guess(".param .u64 out", STAGES, POOL, ".reqntid 96")
    assert launch.block == [96] and 96 * 16 <= launch.shared_bytes <= 2 * 96 * 16
    assert result.buffers["arg0"].tolist() == list(range(96))


def test_a_static_shared_array_bounds_the_block(guess):
    launch, _ = guess(".param .u64 out", STAGES, ".shared .align 16 .b8 pool[1024];")
    assert launch.block == [64]


def test_tritons_metadata_and_hidden_arguments(guess, tmp_path):
    (tmp_path / "k.json").write_text(json.dumps({"name": "k", "num_warps": 2, "shared": 5000}))
    launch, _ = guess(".param .u64 out, .param .u64 .ptr .global scratch", STAGES, POOL)
    assert (launch.block, launch.shared_bytes, launch.args) == ([64], 5000, ["arg0", 0])


def test_64_bit_pointers_from_before_address_size(guess):
    _, result = guess(".param .u64 out", STAGES, POOL, header=".version 1.4\n.target sm_11\n")
    assert result.buffers["arg0"].tolist() == list(range(256))


def test_opencl_local_arguments_do_not_overlap(guess):
    _, result = guess(
        ".param .u64 out, .param .u64 .ptr .shared a, .param .u64 .ptr .shared b",
        """ld.param.u64 %rd1, [a]; ld.param.u64 %rd2, [b]; ld.param.u64 %rd3, [out];
        st.shared.u32 [own], 1; st.shared.u32 [%rd1], 20; st.shared.u32 [%rd2], 300;
        ld.shared.u32 %r1, [own]; ld.shared.u32 %r2, [%rd1]; add.u32 %r1, %r1, %r2;
        st.global.u32 [%rd3], %r1;""",
        ".shared .u32 own;",
    )
    assert result.buffers["arg0"].tolist() == [21]


def test_a_range_is_not_left_empty(guess):
    _, result = guess(
        ".param .u64 out, .param .u32 low, .param .u32 high",
        """ld.param.u32 %r1, [low]; ld.param.u32 %r2, [high]; mov.u32 %r3, %tid.x;
        add.u32 %r4, %r1, %r3; setp.ge.u32 %p, %r4, %r2; @%p ret; ld.param.u64 %rd1, [out];
        mad.wide.u32 %rd2, %r4, 4, %rd1; st.global.u32 [%rd2], %r3;""",
    )
    assert result.buffers["arg0"].tolist() == list(range(256))


def test_warps_with_roles_get_the_block_that_they_need(guess):
    launch, _ = guess(
        "",
        """mov.u32 %r1, %tid.x; setp.lt.u32 %p, %r1, 32;
        @%p bar.arrive 1, 64; @!%p bar.sync 1, 64; @!%p bar.sync 2, 96; bar.sync 0;""",
    )
    assert launch.block == [128]


def test_a_fault_says_that_the_launch_was_guessed(guess):
    with pytest.raises(guru.KernelFault, match="launch is a guess"):
        guess("", "trap;")
