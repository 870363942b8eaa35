import shutil

import ml_dtypes
import numpy as np
import pytest

import guru
from guru.launch.file import LaunchFile
from tests.kernels import EXAMPLES

CLEAN = """\
ptx = "reference.ptx"  # twelve kernels
gpu = "v100"

[buffers.x]
dtype = "float32"
shape = [4, 25]
fill = "arange"

[buffers.y]
dtype = "float32"
shape = [100]
fill = 2

[[launch]]
kernel = "saxpy"
grid = [2]
block = [64]
args = [100, 1.5, "x", "y"]
"""
ANSWER = 1.5 * np.arange(100) + 2


@pytest.fixture
def load(tmp_path):
    shutil.copy(EXAMPLES / "reference.ptx", tmp_path)

    def load(text, **options):
        (tmp_path / "launch.toml").write_bytes(text.encode())
        return guru.load(tmp_path / "launch.toml", **options)

    return load


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace("grid", "Grid").replace("float32", "Float32").replace("arange", "ARANGE"),
        CLEAN.replace("[2]", "2")
        .replace("[100,", "[100.0,")
        .replace('"reference', '".\\\\reference'),
    ],
)
def test_files_as_people_save_them(load, text):
    assert np.array_equal(load(text).run().buffers["y"], ANSWER)


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("grid =", "gird =", 16, "launch[0].gird: unknown key; did you mean grid?"),
        ("grid = [2]\n", "", 14, "launch[0].grid: is missing"),
        ("[2]", "[2, 0]", 16, "greater than or equal to 1"),
        ("[2]", "[2.5]", 16, "should be an integer, not 2.5"),
        ("[2]", "[60000, 60000]", 16, "limit of 67,108,864 thread blocks"),
        ("[64]", "[64, 32]", 17, "has 2048 threads"),
        ("[64]", "[64", 18, "not valid TOML"),
        ('"saxpy"', '"saxpi"', 15, "has no kernel saxpi; did you mean saxpy?"),
        (', "y"]', "]", 18, "saxpy takes 4 arguments (u32, f32, u64, u64), not 3"),
        ('"y"]', '"z"]', 18, "argument 4, 'z', is not a buffer"),
        ("[100, 1.5", "[1.5, 1.5", 18, "is not a whole number"),
        ("[100, 1.5", "[4294967296, 1.5", 18, "does not fit"),
        ("1.5", '"x"', 18, "is a buffer's address, but saxpy_param_1 is a .f32"),
        ("float32", "float", 5, "not the same size in C and NumPy"),
        ("float32", "flaot32", 5, "did you mean float32?"),
        ('"arange"', '"ones"', 7, 'must be a number, "arange" or "random"'),
        ("fill = 2", "seed = 2", 9, 'needs fill = "random"'),
        ("[100]\nfill", "[100000, 100000]\nfill", 11, "limit of 16 GiB"),
        ('dtype = "float32"\nshape = [100]\nfill = 2', 'file = "no.npy"', 10, "cannot read"),
        (
            'dtype = "float32"\nshape = [100]\nfill = 2',
            'file = "launch.toml"',
            10,
            "not a whole .npy",
        ),
        (
            '"float32"\nshape = [100]\nfill = 2',
            '"uint8"\nshape = [400]\nfill = 256',
            12,
            "does not fit",
        ),
        ("reference.ptx", "missing.ptx", 1, "cannot read the file"),
        ("buffers.y]", 'buffers."../y"]', 4, "must not be empty or contain"),
        ("v100", "v1000", 2, "did you mean v100?"),
    ],
)
def test_mistakes_are_named_with_their_line(load, old, new, line, cause):
    with pytest.raises(guru.GuruError, match=f"launch.toml:{line}: ") as error:
        load(CLEAN.replace(old, new, 1)).simulate()
    assert cause in str(error.value) and error.value.exit_status == 2


def test_fills(load):
    buffers = {
        "a": 'dtype = "int16"\nshape = 5000\nfill = "random"\nlow = -3\nhigh = 4',
        "b": 'dtype = "bfloat16"\nshape = [2, 3]\nfill = 1.5',
        "c": 'dtype = "float64"\nshape = 5000\nfill = "random"\nlow = 2\nhigh = 3\nseed = 7',
        "d": 'dtype = "float32"\nshape = 9\nfill = "random"',
        "e": 'dtype = "float32"\nshape = 9\nfill = "random"',
    }
    text = CLEAN + "".join(f"[buffers.{name}]\n{spec}\n" for name, spec in buffers.items())
    first, again = load(text).run().buffers, load(text).run().buffers
    assert set(first["a"]) == set(range(-3, 4))
    assert first["b"].dtype == ml_dtypes.bfloat16 and (first["b"] == 1.5).all()
    assert np.array_equal(first["c"], np.random.default_rng(7).random(5000) + 2)
    assert np.array_equal(first["d"], again["d"]) and not np.array_equal(first["d"], first["e"])


def test_a_file_in_fortran_order_or_big_endian_means_the_same_array(load, tmp_path):
    np.save(tmp_path / "x.npy", np.asfortranarray(np.arange(100, dtype=">f4").reshape(4, 25)))
    text = CLEAN.replace('dtype = "float32"\nshape = [4, 25]\nfill = "arange"', 'file = "x.npy"')
    assert np.array_equal(load(text).run().buffers["y"], ANSWER)


def test_launches_share_buffers_but_calls_do_not(load):
    program = load(CLEAN + CLEAN[CLEAN.index("[[launch]]") :])
    first = program.run().buffers["y"]
    assert np.array_equal(first, 3 * np.arange(100) + 2)
    assert np.array_equal(program.simulate().buffers["y"], first)


def test_only_one_kernels_launches(load):
    other = '[[launch]]\nkernel = "collatz"\ngrid = 1\nblock = 32\nargs = [32, "x"]\n'
    assert [
        x["kernel"] for x in load(CLEAN + other, kernel="collatz").run().to_dict()["launches"]
    ] == ["collatz"]
    with pytest.raises(guru.GuruError, match="no launch of stencil"):
        load(CLEAN, kernel="stencil")


def test_buffers_are_aligned_and_apart(load):
    addresses = load(CLEAN).plan.addresses
    assert addresses["x"] % 256 == addresses["y"] % 256 == 0
    assert addresses["x"] + 400 + 4096 <= addresses["y"] < 2**32


def test_saving_results_never_replaces_an_input(load, tmp_path):
    np.save(tmp_path / "y.npy", np.full(100, 2, np.float32))
    result = load(CLEAN.replace("fill = 2", 'file = "y.npy"')).run()
    with pytest.raises(guru.GuruError, match="is an input of the launch"):
        result.save(tmp_path)
    result.save(tmp_path / "out")
    assert (np.load(tmp_path / "y.npy") == 2).all()
    assert np.array_equal(np.load(tmp_path / "out/y.npy"), ANSWER)


def test_saving_elsewhere_keeps_comments_and_still_finds_the_ptx(load, tmp_path):
    original = load(CLEAN).launch_file
    table = original.table()
    table["launch"][0]["args"][1] = 3.0
    LaunchFile.of(table, original.folder).save(tmp_path / "sub/new.toml", like=CLEAN)
    assert "# twelve kernels" in (tmp_path / "sub/new.toml").read_text()
    assert guru.load(tmp_path / "sub/new.toml").run().buffers["y"][1] == 5
