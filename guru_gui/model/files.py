"""The open file, its launches, and its reloading when it changes on disk."""

from pathlib import Path

from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer, Signal

from guru.errors import GuruError
from guru.ptx.module import Module
from guru_gui.jobs import Lane
from guru_gui.model.document import Document, Listing, Opened, open_file

_SETTLE_MS = 150  # an editor or a compiler writes a file in several steps


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


class Files(QObject):
    loaded = Signal(bool)  # True if it is the same file again

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.lane = Lane(self)
        self.path: Path | None = None
        self.listing: Listing | None = None
        self.module: Module | None = None
        self.error: GuruError | None = None
        self.documents: list[Document] = []  # the file's own, and guesses for other kernels
        self._stamps: dict[Path, tuple[int, int] | None] = {}
        self._watcher = QFileSystemWatcher(self)
        self._settle = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._settle.timeout.connect(self._reload_if_changed)
        self._watcher.fileChanged.connect(self._note_change)
        self._watcher.directoryChanged.connect(self._note_change)  # a file may be replaced whole

    @property
    def edited(self) -> list[Document]:
        return [document for document in self.documents if document.is_edited]

    def launch_of(self, kernel: str | None) -> tuple[Document | None, int]:
        """The first document that launches a kernel, and which of its launches that is."""
        for document in self.documents if self.module else []:
            assert self.module
            names = {name: self.module.real_name(name) for name in set(document.kernels)}
            for launch, name in enumerate(document.kernels):
                if names[name] == kernel:
                    return document, launch
        return None, 0

    def open(self, path: Path, is_again: bool = False) -> None:
        self._settle.stop()
        self.lane.submit(
            lambda _: open_file(path),
            lambda opened: self._take(path, opened, is_again),
            lambda error: self._take(path, Opened(None, error=error), is_again),
        )

    def reload(self) -> None:
        if self.path:
            self.open(self.path, is_again=True)

    def close(self) -> None:
        self.lane.cancel()
        self.path = self.listing = self.module = self.error = None
        self.documents = []
        self.watch()

    def save(self, document: Document, path: Path, gpu: str | None) -> None:
        document.save(path, gpu)
        self.path = path
        self.documents.sort(key=lambda other: other is not document)
        self.watch()

    def _take(self, path: Path, opened: Opened, is_again: bool) -> None:
        self.path, self.listing = path, opened.listing
        self.module, self.error = opened.module, opened.error
        kept = self.edited if is_again else []
        if opened.launch_file and all(d.original.source.path != path for d in kept):
            kept.insert(0, Document(opened.launch_file))
        self.documents = kept
        self.watch()
        self.loaded.emit(is_again)

    def watch(self) -> None:
        paths = {self.path, self.module.file if self.module else self.listing and self.listing.path}
        for document in self.documents:
            draft = document.draft
            named = [draft["ptx"], draft.get("gpu", "")]
            named += [buffer.get("file", "") for buffer in draft.get("buffers", {}).values()]
            paths |= {document.original.resolve(name) for name in named if "." in name}
        self._stamps = {path: _stamp(path) for path in paths if path}
        if watched := self._watcher.files() + self._watcher.directories():
            self._watcher.removePaths(watched)
        for path in {place for file in self._stamps for place in (file, file.parent)}:
            if _stamp(path):
                self._watcher.addPath(str(path))

    def _note_change(self) -> None:
        if self._has_changed():
            self._settle.start()

    def _has_changed(self) -> bool:
        return any(_stamp(path) != stamp for path, stamp in self._stamps.items())

    def _reload_if_changed(self) -> None:
        if self._has_changed() and not self.lane.is_busy:
            self.reload()
