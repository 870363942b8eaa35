"""Fixtures that compile a kernel, launch it in Guru and return its buffers by name."""

import numpy as np
import pytest

import guru
from tests.kernels import write_launch
from tests.validation.compilers import compile_cuda, compile_triton


@pytest.fixture(scope="session")
def cache(pytestconfig, tmp_path_factory):
    if hasattr(pytestconfig, "cache"):
        return pytestconfig.cache.mkdir("validation")
    return tmp_path_factory.mktemp("validation")


@pytest.fixture
def launch(tmp_path, execute):
    """`args` holds arrays and scalars in parameter order; `options` are keys of a [[launch]]."""

    def launch(ptx, args, **options):
        arrays = {name: x for name, x in args.items() if isinstance(x, np.ndarray)}
        bits = {name: x.view(f"u{x.itemsize}") for name, x in arrays.items()}
        options["args"] = [name if name in arrays else x for name, x in args.items()]
        result = execute(guru.load(write_launch(tmp_path, ptx, bits, [options])))
        return {name: result.buffers[name].view(x.dtype) for name, x in arrays.items()}

    return launch


@pytest.fixture(params=["-O3", "-G"], ids=["optimised", "debug"])
def cuda(request, cache, launch):
    """Launches a kernel of the text `source`. For test_NAME.py that is by default cuda/NAME.cu."""

    def cuda(kernel, grid, block, *, source=None, arch=80, flags=(), **args):
        name = request.path.stem.removeprefix("test_")
        source = source or (request.path.parent / "cuda" / f"{name}.cu").read_text()
        ptx = compile_cuda(source, [request.param, f"-arch=sm_{arch}", *flags], cache)
        return launch(ptx, args, kernel=kernel, grid=grid, block=block)

    return cuda


@pytest.fixture(params=[80, 90], ids=["sm_80", "sm_90"])
def arch(request):
    return request.param


@pytest.fixture
def triton(arch, cache, launch, monkeypatch):
    """Launches a Triton function. Its upper-case parameters are compile-time constants."""
    monkeypatch.setenv("TRITON_CACHE_DIR", str(cache / "triton"))
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "1")

    def triton(function, grid, *, warps=4, stages=3, **args):
        compiled = compile_triton(function, args, arch, warps, stages)
        passed = {name: args[name] for name in function.arg_names if not name.isupper()}
        return launch(
            compiled.asm["ptx"],
            {**passed, "global_scratch": 0, "profile_scratch": 0},
            kernel=compiled.metadata.name,
            grid=grid,
            block=32 * compiled.metadata.num_warps,
            shared_bytes=compiled.metadata.shared,
        )

    return triton
