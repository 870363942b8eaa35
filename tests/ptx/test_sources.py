"""C++ names, source lines, dumps and CUDA files."""

import shutil
from importlib import util

import pytest

import guru
from guru.ptx.module import Module
from tests.kernels import HEADER

needs_compiler = pytest.mark.skipif(
    not shutil.which("nvcc") and not util.find_spec("cuda"), reason="needs nvcc or NVRTC"
)


def module_of(folder, text, name="k.ptx"):
    (folder / name).write_text(text)
    return Module.read(folder / name)


def test_a_kernel_answers_to_its_cpp_name_unless_it_is_overloaded(tmp_path):
    names = ["_ZN2ns4fillIfEEvPT_", "_Z3addPf", "_Z3addPd"]
    module = module_of(tmp_path, HEADER + "".join(f".entry {name}() {{ }}\n" for name in names))
    assert module.kernel("void ns::fill<float>(float*)").name == names[0]
    assert module.kernel("add(double*)").name == names[2]
    with pytest.raises(guru.GuruError, match="several have that name: _Z3addPf, _Z3addPd"):
        module.kernel("add")


def test_code_inlined_from_a_header_counts_as_the_line_that_called_it(tmp_path):
    body = [
        ".loc 1 7 0",
        ".loc 2 90 1, function_name $f, inlined_at 1 8 5",
        ".loc 3 40 2, function_name $g, inlined_at 2 90 1",
        ".loc 1 3 1, function_name $h, inlined_at 1 9 5",
        ".loc 1 0 0",
    ]
    text = "".join(f"{loc}\nmembar.gl;\n" for loc in body)
    files = '.file 1 "C:\\\\work\\\\k.cu"\n.file 2 "a.h"\n.file 3 "b.h"\n'
    module = module_of(tmp_path, f"{HEADER}.entry k() {{\n{text}}}\n{files}")
    places = [module.source_map("k")[x.line] for x in module.kernel().instructions][:5]
    assert list(map(str, places)) == ["k.cu:7", "k.cu:8", "k.cu:8", "k.cu:3", "None"]


def test_a_dump_gives_the_newest_architecture(tmp_path):
    part = (
        "\nFatbin ptx code:\n================\narch = sm_{0}\ncode version = [8,0]\ncompressed\n\n"
        ".version 8.0\n.target sm_{0}\n.address_size 64\n.entry k() {{ nanosleep.u32 {0}; }}\n"
    )
    module = module_of(tmp_path, part.format(70) + part.format(80))
    assert module.kernel_names == ["k"] and module.kernel().instructions[0].operands == (80,)


@needs_compiler
def test_a_cuda_file_runs(tmp_path):
    (tmp_path / "three.h").write_text("#define THREE 3\n")
    path = tmp_path / "thrice $(é).CU"
    path.write_text('#include "three.h"\n__global__ void k(int* x) { x[threadIdx.x] = THREE; }')
    assert set(guru.load(path).run().buffers["arg0"]) == {3}


@needs_compiler
def test_a_compilers_error_names_its_line(tmp_path):
    with pytest.raises(guru.GuruError, match="nothing") as error:
        module_of(tmp_path, "\n\n__global__ void k() { nothing(); }", "k.cu")
    assert (error.value.path.name, error.value.line) == ("k.cu", 3)


@pytest.mark.skipif(bool(util.find_spec("cuda")), reason="NVRTC is installed")
def test_with_no_compiler_the_message_says_how_to_get_one(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(guru.GuruError, match=r"nvcc on PATH.*\[cuda\]"):
        module_of(tmp_path, "__global__ void k() {}", "k.cu")
