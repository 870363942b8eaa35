"""What the workspace is doing, in words."""

from guru.execute.functional import run_some
from guru.locality.observer import note_access
from guru.native.functions import Entry
from guru.timing.issue import simulate_some
from guru_gui.model.workspace import Workspace


def activity(workspace: Workspace) -> tuple[str, float | None] | None:
    """The work that the user is waiting for, with the fraction done if that is known."""
    transport, is_recording_footprints = workspace.transport, workspace.recorder.is_busy
    needed: list[Entry[...]] = [simulate_some] if transport.is_moving else []
    needed += [run_some, note_access] if is_recording_footprints or workspace.is_guessing else []
    if not all(entry.is_compiled for entry in needed):
        return "Compiling the engine. This happens only once…", None
    if workspace.is_preparing:
        return "Guessing a launch…" if workspace.is_guessing else "Reading the kernel…", None
    if transport.is_recording:
        return "Simulating…", transport.fraction or 0.0
    if transport.is_moving and transport.fraction is not None:
        return "Replaying…", None
    if is_recording_footprints:
        return "Recording footprints…", workspace.footprints_fraction
    return None


def why_empty(workspace: Workspace) -> str:
    if doing := activity(workspace):
        return doing[0]
    if workspace.problem:
        return "Nothing to show until the problem above is fixed."
    if workspace.is_busy:
        return "Working…"
    return "Press Run (F5) to simulate." if workspace.document else "Open a kernel (Ctrl+O)."
