"""Background work. It runs in a thread, and its results arrive on the GUI thread."""

import logging
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from guru.errors import GuruError

Result = TypeVar("Result")


class Cancelled(Exception):
    """Unwinds work that nobody waits for any more."""


class Job:
    def __init__(self, lane: "Lane") -> None:
        self._lane = lane

    @property
    def is_stale(self) -> bool:
        return self._lane.current is not self

    def check(self) -> None:
        if self.is_stale:
            raise Cancelled

    def post(self, action: Callable[..., object], *arguments: Any) -> None:
        """Call that on the GUI thread, unless a newer job has taken this one's place by then."""
        if not self.is_stale:
            self._lane.posted.emit(self, partial(action, *arguments))


def _as_refusal(error: Exception) -> GuruError:
    if isinstance(error, GuruError):
        return error
    if isinstance(error, MemoryError):
        return GuruError("this computer has too little memory for the launch")
    logging.getLogger("guru").error("a background job failed", exc_info=error)
    return GuruError(f"a fault in Guru itself: {error!r:.300}")


class Lane(QObject):
    """Jobs of one kind, one at a time. A new job cancels the last, and drops its result."""

    posted = Signal(object, object)
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.current: Job | None = None
        self._waiting: Callable[[], None] | None = None
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()
        self.posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def is_busy(self) -> bool:
        return self.current is not None

    def submit(
        self,
        work: Callable[[Job], Result],
        done: Callable[[Result], object],
        failed: Callable[[GuruError], object],
    ) -> None:
        job = self.current = Job(self)

        def run() -> None:
            try:
                job.check()
                job.post(self._finish, done, work(job))
            except Exception as error:
                if not job.is_stale:
                    job.post(self._finish, failed, _as_refusal(error))

        with self._lock:
            self._waiting = run
            if self._thread is None:
                self._thread = threading.Thread(target=self._serve, name="guru job", daemon=True)
                self._thread.start()
        self.changed.emit()

    def cancel(self) -> None:
        self.current = None
        self.changed.emit()

    def join(self, timeout_s: float) -> None:
        if thread := self._thread:
            thread.join(timeout_s)

    def _serve(self) -> None:
        while True:
            with self._lock:
                run, self._waiting = self._waiting, None
                if run is None:
                    self._thread = None
                    return
            run()

    def _deliver(self, job: Job, action: Callable[[], None]) -> None:
        if not job.is_stale:
            action()

    def _finish(self, action: Callable[[Any], object], outcome: Any) -> None:
        self.current = None
        action(outcome)
        self.changed.emit()
