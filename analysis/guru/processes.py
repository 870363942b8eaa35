"""Work that would hold the GIL for long runs in a process of its own."""

import atexit
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

_running: set[subprocess.Popen[bytes]] = set()


def run_module(
    module: str, *arguments: str, data: bytes = b"", environment: Mapping[str, str] = os.environ
) -> bytes:
    """Run one of Guru's modules with `data` as its input, and return its output."""
    # -P keeps the current folder, which may hold anybody's files, off the module path.
    command = [sys.executable, "-P", "-m", module, *arguments]
    folders = filter(None, (str(Path(__file__).parents[1]), environment.get("PYTHONPATH")))
    settings = {**environment, "PYTHONPATH": os.pathsep.join(folders)}
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=settings) as process:
        _running.add(process)
        try:
            output, complaint = process.communicate(data)
        finally:
            _running.discard(process)
            process.kill()
    if process.returncode:
        raise RuntimeError(f"{module} failed:\n{complaint.decode(errors='replace')}")
    return output


@atexit.register
def stop_processes() -> None:
    for process in list(_running):
        process.kill()
