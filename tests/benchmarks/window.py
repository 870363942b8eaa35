"""How long a user waits for the window: `xvfb-run -a python -m tests.benchmarks.window [FILE ...]`.

Times are wall seconds from the start of a new process, as medians. A first start has an empty
cache, and so compiles the engine.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from statistics import median

from tests.kernels import EXAMPLES

REPEATS = 3
WATCHED = """
import json, sys, time
from guru_gui.main import main

started, marks = float(sys.argv.pop(1)), {"longest pause": 0}

def watch(window):
    from PySide6.QtCore import QTimer
    last = [None]
    def tick():
        now, panes = time.time(), window.panes
        if panes.source.is_filled and panes.cfg.is_filled:
            marks.setdefault("source and CFG", now - started)
            marks["longest pause"] = max(marks["longest pause"], now - (last[0] or now))
            last[0] = now
        if panes.footprints.is_filled and panes.timeline.is_filled:
            marks.setdefault("all views", now - started)
    timer = QTimer(window, interval=5)
    timer.timeout.connect(tick)
    timer.start()

import guru_gui.window
show = guru_gui.window.Window.show
guru_gui.window.Window.show = lambda window: (watch(window), show(window))
try:
    main()
finally:
    print(json.dumps(marks))
"""


def start(file, cache):
    with tempfile.TemporaryDirectory() as folder:
        began = time.time()
        command = [
            sys.executable,
            "-c",
            WATCHED,
            str(began),
            file,
            "--screenshot",
            f"{folder}/w.png",
        ]
        output = subprocess.check_output(command, env=os.environ | {"GURU_CACHE_DIR": cache})
        return json.loads(output) | {"exit": time.time() - began}


def report(title, runs):
    print(
        f"{title}:", ", ".join(f"{key} {median(run[key] for run in runs):.2f} s" for key in runs[0])
    )


def main():
    files = sys.argv[1:] or [str(EXAMPLES / "gemm_tiled.toml")]
    with tempfile.TemporaryDirectory() as caches:
        report("first start", [start(files[0], f"{caches}/{n}") for n in range(REPEATS)])
        for file in files:
            report(file, [start(file, f"{caches}/0") for _ in range(REPEATS)])


if __name__ == "__main__":
    main()
