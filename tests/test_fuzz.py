"""Only a GuruError may come out of a damaged file."""

import random
from collections import Counter

import pytest

from guru.ptx.module import Module
from tests.fuzz import mutated, outcome
from tests.kernels import EXAMPLES, HEADER

REFERENCE = Module.read(EXAMPLES / "reference.ptx")
SPAN = REFERENCE.spans["gemm_tiled"]
PTX = HEADER + REFERENCE.text[SPAN.start : SPAN.end]
LAUNCH = """ptx = "k.ptx"
gpu = "v100"
[buffers.a]
dtype = "float32"
shape = [32, 32]
fill = "random"
high = 2
[buffers.c]
dtype = "float32"
shape = [1024]
[[launch]]
kernel = "gemm_tiled"
grid = [2, 2]
block = [16, 16]
shared_bytes = 0
repeat = 1
args = [32, "a", "a[0]", "c"]"""


@pytest.mark.parametrize(
    ("damaged", "opened", "count"),
    [("k.ptx", "k.toml", 300), ("k.ptx", "k.ptx", 30), ("k.toml", "k.toml", 300)],
)
def test_mutations(tmp_path, damaged, opened, count):
    rng, counts = random.Random(count), Counter()
    for _ in range(count):
        for name, text in (("k.ptx", PTX), ("k.toml", LAUNCH)):
            (tmp_path / name).write_text(mutated(text, rng) if name == damaged else text, "utf-8")
        counts[outcome(tmp_path / opened)] += 1
    assert counts["ran"] and counts["refused"], "the mutations should reach both ends"
