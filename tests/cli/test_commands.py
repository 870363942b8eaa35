import json
import subprocess
import sys

import numpy as np
import pytest

import guru
from guru_gui.main import main
from tests.kernels import EXAMPLES, store, words, write_kernel

SAXPY = EXAMPLES / "saxpy.toml"


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["guru", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return run


def test_inspect(command, tmp_path):
    _, output, _ = command(
        "inspect", EXAMPLES / "reference.ptx", "--kernel", "gemm_naive", "--json"
    )
    [kernel] = json.loads(output)["kernels"]
    assert [param["type"] for param in kernel["params"]] == ["u32", "u64", "u64", "u64"]
    assert [kernel[key] for key in ("instructions", "basic_blocks", "loops", "unsupported")] == [
        81,
        10,
        2,
        [],
    ]

    write_kernel(tmp_path, "tcgen05.commit [%rd1];", {})
    status, output, _ = command("inspect", tmp_path / "k.ptx")
    assert status == 0 and "k cannot run: tcgen05.commit is not implemented" in output


def test_names_need_no_body_to_be_parsed(command, tmp_path):
    write_kernel(tmp_path, "???", {})
    assert command("inspect", tmp_path / "k.ptx", "--names") == (0, "k\n", "")


def test_json_is_what_python_gives(command):
    _, output, _ = command("simulate", SAXPY, "--gpu", "V100", "--set", "clock_mhz=1000", "--json")
    report = json.loads(output)
    assert report == guru.load(SAXPY).simulate(gpu="v100", overrides={"clock_mhz": 1000}).to_dict()
    assert report["launches"][0]["time_us"] == report["launches"][0]["cycles"] / 1000


@pytest.mark.parametrize("name", ["run", "simulate"])
def test_save(command, tmp_path, name):
    path = write_kernel(tmp_path, store("%i"), {"out": words(32)})
    assert command(name, path, "--save", tmp_path / "saved")[0] == 0
    assert np.load(tmp_path / "saved/out.npy").tolist() == list(range(32))


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (("run", SAXPY), "655,360"),
        (("simulate", SAXPY), "global_memory"),
        (("locality", SAXPY), "4 MiB"),
        (("gpus",), "NVIDIA V100"),
        (("run", EXAMPLES / "reference.ptx"), "Guessed launch"),
    ],
)
def test_tables(command, arguments, text):
    status, output, _ = command(*arguments)
    assert status == 0 and text in output


@pytest.mark.parametrize("chart", ["cfg", "footprint", "timeline"])
def test_export(command, tmp_path, chart):
    assert (
        command("export", SAXPY, "--chart", chart, "-o", tmp_path / "x.svg", "--width", "4")[0] == 0
    )
    assert 'width="288pt"' in (tmp_path / "x.svg").read_text()


def test_the_graph_of_a_kernel_that_cannot_run_still_exports(command, tmp_path):
    write_kernel(tmp_path, "tcgen05.commit [%rd1];", {})
    assert command("export", tmp_path / "k.ptx", "--chart", "cfg", "-o", tmp_path / "x.svg")[0] == 0
    assert "tcgen05.commit" in (tmp_path / "x.svg").read_text()


@pytest.mark.parametrize(
    ("body", "options", "status", "cause"),
    [
        (store("%i"), (), 1, "thread block 0, thread 8"),
        ("L: bra L;", ("--endless-after", 5000), 1, "endless loop"),
        ("add.s32 %r1 %r2;", (), 2, "syntax error"),
        ("", ("--gpu", "h900"), 2, "there is no GPU h900"),
        ("", ("--scheduler", "best"), 2, "there is no scheduler best"),
        ("", ("--set", "clock_mhz"), 2, "write KEY=VALUE"),
    ],
)
def test_one_message_and_the_exit_status(command, tmp_path, body, options, status, cause):
    code, output, complaint = command(
        "simulate", write_kernel(tmp_path, body, {"out": words(8)}), *options
    )
    assert (code, output) == (status, "")
    assert cause in complaint.splitlines()[-1] and "Traceback" not in complaint


def test_the_library_and_its_commands_never_import_qt_or_numba():
    script = (
        "import sys, guru, guru_gui.main; guru.load(sys.argv[1]).simulate();"
        "print([name for name in ('PySide6', 'numba', 'matplotlib') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script, SAXPY], text=True) == "[]\n"
