"""What a launch file may say."""

import math
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, field_validator, model_validator

from guru.errors import suggest
from guru.launch.dtypes import DTYPES, dtype_named
from guru.tomlfile import Section, lower_case

MAX_BUFFER_BYTES = 16 << 30  # all of a launch file's buffers together
MAX_LAUNCHES = 10_000
MAX_THREAD_BLOCKS = 1 << 26


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, int) else value


Extents = Annotated[list[Annotated[int, Field(ge=1)]], BeforeValidator(_as_list)]
Dimensions = Annotated[Extents, Field(min_length=1, max_length=3)]


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float)


class BufferSpec(Section):
    file: str | None = None
    dtype: Annotated[str | None, lower_case] = None
    shape: Annotated[Extents, Field(max_length=32)] | None = None
    fill: Annotated[Any, lower_case] = 0  # a number, "arange" or "random"
    points_to: str | None = None  # a buffer, whose address each element holds
    low: int | float | None = None
    high: int | float | None = None
    seed: Annotated[int, Field(ge=0)] | None = None

    @field_validator("dtype")
    @classmethod
    def _known_dtype(cls, name: str | None) -> str | None:
        if name in ("float", "int", "long"):
            raise ValueError(f"{name} is not the same size in C and NumPy; write {name}32 or 64")
        if name is not None and dtype_named(name) is None:
            raise ValueError(f"there is no dtype {name}; {suggest(name, DTYPES)}")
        return name

    @field_validator("fill")
    @classmethod
    def _known_fill(cls, fill: Any) -> Any:
        if not _is_number(fill) and fill not in ("arange", "random"):
            raise ValueError(f'must be a number, "arange" or "random", not {fill!r}')
        return fill

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        random_options = [key for key in ("low", "high", "seed") if getattr(self, key) is not None]
        if self.file is not None and (self.fill or random_options):
            raise ValueError("has a file, so it cannot have a fill too")
        if self.points_to is not None and (
            self.file or self.fill or self.dtype not in ("uint32", "uint64")
        ):
            raise ValueError(
                "has points_to, which needs dtype uint32 or uint64, and no fill or file"
            )
        if self.file is None and (self.dtype is None or self.shape is None):
            raise ValueError("needs a file, or a dtype and a shape")
        if random_options and self.fill != "random":
            raise ValueError(f'has {random_options[0]}, which needs fill = "random"')
        return self


class LaunchSpec(Section):
    kernel: str
    grid: Dimensions
    block: Dimensions
    shared_bytes: Annotated[int, Field(ge=0)] = 0
    registers: Annotated[int, Field(ge=1, le=256)] | None = None
    args: list[Any] = Field(default_factory=list)  # checked against the kernel, in `values`
    repeat: Annotated[int, Field(ge=1, le=MAX_LAUNCHES)] = 1

    @field_validator("grid")
    @classmethod
    def _grid_fits(cls, grid: list[int]) -> list[int]:
        if math.prod(grid) > MAX_THREAD_BLOCKS:
            raise ValueError(f"has more than the limit of {MAX_THREAD_BLOCKS:,} thread blocks")
        if max(grid[1:], default=1) > 65535:
            raise ValueError("may be at most 65535 in y and z")
        return grid

    @field_validator("block")
    @classmethod
    def _block_fits(cls, block: list[int]) -> list[int]:
        if math.prod(block) > 1024:
            raise ValueError(f"has {math.prod(block)} threads, and a thread block holds 1024")
        if max(block[2:], default=1) > 64:
            raise ValueError("may be at most 64 in z")
        return block

    @property
    def thread_blocks(self) -> int:
        return math.prod(self.grid)

    @property
    def threads_per_block(self) -> int:
        return math.prod(self.block)


class LaunchFileSpec(Section):
    ptx: str
    gpu: str | None = None
    caches: Annotated[Literal["warm", "cold"], lower_case] = "warm"
    buffers: dict[str, BufferSpec] = Field(default_factory=dict)
    variables: dict[str, Any] = Field(default_factory=dict)
    launch: Annotated[list[LaunchSpec], Field(min_length=1)]

    @field_validator("launch")
    @classmethod
    def _not_too_many(cls, launches: list[LaunchSpec]) -> list[LaunchSpec]:
        if sum(launch.repeat for launch in launches) > MAX_LAUNCHES:
            raise ValueError(f"there are more than the limit of {MAX_LAUNCHES:,} launches")
        return launches

    @property
    def launches(self) -> list[tuple[int, LaunchSpec]]:
        """Each repetition, with the index of its `[[launch]]`."""
        return [(n, launch) for n, launch in enumerate(self.launch) for _ in range(launch.repeat)]

    @field_validator("buffers")
    @classmethod
    def _names_are_file_names(cls, buffers: dict[str, BufferSpec]) -> dict[str, BufferSpec]:
        for name in buffers:  # `--save` writes NAME.npy
            if not name.strip() or not name.isprintable() or set(name) & set("/\\:"):
                raise ValueError(f"the name {name!r} must not be empty or contain / \\ or :")
        return buffers


def xyz(extents: list[int]) -> tuple[int, int, int]:
    x, y, z = (*extents, 1, 1)[:3]
    return x, y, z


def coordinates(index: int, extents: list[int]) -> tuple[int, ...]:
    """Of a thread or thread block that is numbered with x fastest."""
    return tuple(int(i) for i in np.unravel_index(index, extents, order="F"))


def describe_index(index: int, extents: list[int]) -> str:
    return f"{index} {coordinates(index, extents)}" if len(extents) > 1 else str(index)
