from dataclasses import dataclass


@dataclass(frozen=True)
class Selection:
    """The one selection that all views share."""

    line: int | None = None  # of the PTX
    launch: int = 0
    thread_block: int = 0
    warp: int = 0
    cycle: int = 0


@dataclass(frozen=True)
class MemoryPage:
    """The part of a buffer that the memory view shows."""

    buffer: str
    first: int
    count: int
