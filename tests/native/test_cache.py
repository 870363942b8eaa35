import os
import shutil
import subprocess
import sys
from pathlib import Path

import guru

MODULE = """
from guru.helper import twice
from guru.native.functions import Entry

@Entry
def answer(x: int) -> int:
    return twice(x) + 1
"""
HELPER = "from guru.native.functions import native\n@native\ndef twice(x):\n    return {} * x\n"
ASK = """import sys
from guru.sample import answer
print(answer.is_compiled, answer(20), "numba" in sys.modules)"""


def test_code_is_compiled_once_and_again_when_a_callee_changes_or_the_file_is_damaged(tmp_path):
    package = shutil.copytree(
        Path(guru.__file__).parent, tmp_path / "guru", ignore=lambda *_: ["__pycache__"]
    )
    (package / "sample.py").write_text(MODULE)
    settings = os.environ | {"PYTHONPATH": str(tmp_path), "GURU_CACHE_DIR": str(tmp_path / "cache")}

    def ask():
        return subprocess.check_output(
            [sys.executable, "-B", "-c", ASK], env=settings, text=True
        ).split()

    (package / "helper.py").write_text(HELPER.format(2))
    assert (ask(), ask()) == (["False", "41", "False"], ["True", "41", "False"])
    [stored] = (tmp_path / "cache").iterdir()
    stored.write_bytes(stored.read_bytes()[:100])
    assert ask()[1] == "41"
    (package / "helper.py").write_text(HELPER.format(30))
    assert ask()[:2] == ["False", "601"]
