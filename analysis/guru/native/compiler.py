"""Compiles one entry with Numba, and writes its object code to standard output.

The code stands alone: it needs neither Numba nor Python's runtime to be loaded and run.
"""

import importlib
import inspect
import sys

import llvmlite.binding as llvm
import numba
from numba.extending import register_jitable

from guru.native import functions, jit, numba_types
from guru.native.records import layout_of

_OPTIONS = {"error_model": "numpy", "_nrt": False}
_INLINE_THRESHOLD = 1000


def compile_entry(name: str) -> bytes:
    module_name, _, attribute = name.rpartition(".")
    function = getattr(importlib.import_module(module_name), attribute).function
    numba_types.define_records()
    for vectorised in functions.VECTORISED:
        numba_types.define_vectorised(vectorised)
    for native in functions.NATIVE:
        register_jitable(**_OPTIONS)(native)
    parameters = inspect.signature(function).parameters.values()
    signature = numba.int64(*(numba_types.numba_type(layout_of(p.annotation)) for p in parameters))
    compiled = numba.cfunc(signature, **_OPTIONS)(function)

    module = llvm.parse_assembly(compiled.inspect_llvm())
    for symbol in (*module.functions, *module.global_variables):
        if symbol.name == compiled.native_name:
            symbol.name = name
        elif not symbol.is_declaration:
            symbol.linkage = "internal"
    machine = jit.target_machine()
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.inlining_threshold = _INLINE_THRESHOLD
    tuning.loop_unrolling = False
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    foreign = [f.name for f in module.functions if f.is_declaration and "llvm." not in f.name]
    if foreign:
        raise TypeError(f"{name} can raise or allocate, so it would need {foreign}")
    return bytes(machine.emit_object(module))


if __name__ == "__main__":
    sys.stdout.buffer.write(compile_entry(sys.argv[1]))
