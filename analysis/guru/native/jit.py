"""This process's machine code: one LLVM engine, for the host's own processor."""

import functools
import threading
from collections.abc import Sequence
from typing import Any

import llvmlite.binding as llvm

_lock = threading.Lock()


@functools.cache
def host() -> tuple[str, str, str]:
    """The target triple, the processor's name and its features."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def target_machine() -> Any:
    triple, cpu, features = host()
    target = llvm.Target.from_triple(triple)
    reloc = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(
        cpu, features, opt=2, reloc=reloc, codemodel="jitdefault", jit=True
    )


@functools.cache
def _engine() -> Any:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())


@functools.cache
def _emitter() -> Any:
    return target_machine()


def assemble(module: Any) -> bytes:
    """The object code of a module of `llvmlite.ir`, with no optimisation above the back end's."""
    with _lock:
        module.triple = host()[0]
        return bytes(_emitter().emit_object(llvm.parse_assembly(str(module))))


def link(object_code: bytes, names: Sequence[str]) -> list[int]:
    """Load object code for the life of the process, and return the addresses of its functions."""
    with _lock:
        engine = _engine()
        engine.add_object_file(llvm.ObjectFileRef.from_data(object_code))
        engine.finalize_object()
        return [engine.get_function_address(name) for name in names]
