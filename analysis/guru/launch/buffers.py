"""A launch file's buffers: their types and shapes at once, their contents when first needed."""

import io
import math
import zlib
from dataclasses import dataclass
from functools import cached_property
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from guru.errors import GuruError
from guru.launch.dtypes import dtype_named
from guru.launch.file import LaunchFile
from guru.launch.schema import MAX_BUFFER_BYTES, BufferSpec

_HEADER_BYTES = 16384


@dataclass(frozen=True, eq=False)
class Buffer:
    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    launch_file: LaunchFile

    @property
    def size_bytes(self) -> int:
        return self.dtype.itemsize * math.prod(self.shape)

    @cached_property
    def initial(self) -> NDArray[Any]:
        """The contents before the first launch, in C order and little-endian. Never written."""
        spec = self.launch_file.spec.buffers[self.name]
        if spec.file is not None:
            stored = _open(self.launch_file, self.name)
            if stored.nbytes != self.size_bytes:
                raise _error(self.launch_file, self.name, "file", "has changed; open it again")
            data = np.array(stored, stored.dtype.newbyteorder("<"), order="C", subok=False)
            return data.reshape(-1).view(self.dtype).reshape(self.shape)
        count = math.prod(self.shape)
        if spec.fill == "random":
            return self._random(spec, count).reshape(self.shape)
        if spec.fill == "arange":
            return np.arange(count).astype(self.dtype).reshape(self.shape)
        return np.broadcast_to(np.array(spec.fill).astype(self.dtype), self.shape)

    def _random(self, spec: BufferSpec, count: int) -> NDArray[Any]:
        # With no seed the name gives one, so that two random buffers differ.
        seed = zlib.crc32(self.name.encode()) if spec.seed is None else spec.seed
        generator = np.random.default_rng(seed)
        low, high = _bounds(spec, self.dtype)
        if self.dtype.kind in "iub":
            return generator.integers(int(low), int(high), count, dtype=self.dtype)
        unit = generator.random(count, np.float32 if self.dtype.itemsize <= 4 else np.float64)
        return (unit * (high - low) + low).astype(self.dtype, copy=False)


def _bounds(spec: BufferSpec, dtype: np.dtype[Any]) -> tuple[float, float]:
    default_high = {"i": 100, "u": 100, "b": 2}.get(dtype.kind, 1)
    return spec.low or 0, default_high if spec.high is None else spec.high


def _error(launch_file: LaunchFile, name: str, key: str, cause: str) -> GuruError:
    return launch_file.error(("buffers", name, key), cause)


def _open(launch_file: LaunchFile, name: str) -> NDArray[Any]:
    path = launch_file.resolve(launch_file.spec.buffers[name].file or "")
    try:
        with path.open("rb") as file:
            # NumPy cannot read back the name under which it saves a float8_e5m2.
            head = io.BytesIO(file.read(_HEADER_BYTES).replace(b"'<f1'", b"'|V1'", 1))
        is_short = np.lib.format.read_magic(head) == (1, 0)
        read = (
            np.lib.format.read_array_header_1_0 if is_short else np.lib.format.read_array_header_2_0
        )
        shape, is_fortran, dtype = read(head)
        if dtype.hasobject or not dtype.itemsize:
            raise ValueError(dtype)
        if 0 in shape:
            return np.empty(shape, dtype)
        return np.memmap(path, dtype, "r", head.tell(), shape, "F" if is_fortran else "C")
    except OSError as error:
        cause = f"cannot read {path}: {error.strerror}"
    except (ValueError, EOFError, SyntaxError, OverflowError, TokenError):
        cause = f"{path} is not a whole .npy file of numbers, as numpy.save writes"
    raise _error(launch_file, name, "file", cause)


def _check_fill(launch_file: LaunchFile, name: str, dtype: np.dtype[Any]) -> None:
    spec = launch_file.spec.buffers[name]
    values = {} if isinstance(spec.fill, str) else {"fill": spec.fill}
    if spec.fill == "random":
        low, high = _bounds(spec, dtype)
        if not -math.inf < low < high < math.inf:
            raise _error(launch_file, name, "high", f"{high} must be above low, {low}, and finite")
        values = {"low": low, "high": high - 1}
    if dtype.kind in "iub":
        least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        for key, value in values.items():
            if not least <= value <= most or value != int(value):
                cause = f"{getattr(spec, key)} does not fit the dtype, {dtype}"
                raise _error(launch_file, name, key, cause)
    elif any(abs(value) >= 2**1024 and isinstance(value, int) for value in values.values()):
        raise _error(launch_file, name, "fill", "is too large")


def _describe(launch_file: LaunchFile, name: str) -> Buffer:
    spec = launch_file.spec.buffers[name]
    if spec.file is None:
        dtype = np.dtype(dtype_named(spec.dtype or ""))
        _check_fill(launch_file, name, dtype)
        return Buffer(name, dtype, tuple(spec.shape or ()), launch_file)
    stored = _open(launch_file, name)
    dtype, shape = stored.dtype.newbyteorder("<"), tuple(spec.shape or stored.shape)
    if spec.dtype:  # numpy.save keeps only the size of a bfloat16 or a float8
        named = np.dtype(dtype_named(spec.dtype))
        if named != dtype and (dtype.kind != "V" or named.itemsize != dtype.itemsize):
            raise _error(launch_file, name, "dtype", f"is {named}, but the file holds {dtype}")
        dtype = named
    if math.prod(shape) != stored.size:
        raise _error(launch_file, name, "shape", f"does not fit the file's, {list(stored.shape)}")
    return Buffer(name, np.dtype(dtype.type) if dtype.kind in "iuf" else dtype, shape, launch_file)


def describe_buffers(launch_file: LaunchFile) -> dict[str, Buffer]:
    buffers, total_bytes = {}, 0
    for name in launch_file.spec.buffers:
        buffers[name] = _describe(launch_file, name)
        total_bytes += buffers[name].size_bytes
        if total_bytes > MAX_BUFFER_BYTES:
            cause = f"takes the buffers over the limit of {MAX_BUFFER_BYTES >> 30} GiB"
            raise _error(launch_file, name, "shape", cause)
    return buffers
