"""Check a table of CUDA expressions, each against its NumPy answer, in one generated kernel."""

import numpy as np

from tests.validation.data import assert_equal, assert_ulps, blank

C_TYPES = {
    "float64": "double",
    "float32": "float",
    "float16": "__half",
    "bfloat16": "__nv_bfloat16",
    "float8_e4m3fn": "__nv_fp8_e4m3",
    "float8_e5m2": "__nv_fp8_e5m2",
    "int32": "int",
    "uint32": "unsigned",
    "int64": "long long",
    "uint64": "unsigned long long",
}
SOURCE = """\
{before}
extern "C" __global__ void elementwise(int n, {result}* out, {parameters}) {{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  {body}
}}
"""


def c_type(dtype, shape):
    """Each row of a two-dimensional array is a vector, such as a __half2."""
    name, lanes = C_TYPES[np.dtype(dtype).name], "".join(map(str, shape[1:]))
    return name.replace("fp8", f"fp8x{lanes}") if lanes and "fp8" in name else name + lanes


def check(cuda, table, result, *, ulps=0, before="", arch=80, **inputs):
    """`inputs` names the expressions' variables, and `before` holds includes and helpers."""
    shape = next(iter(inputs.values())).shape
    body = [f"auto {name} = in_{name}[i];" for name in inputs]
    body += [f"out[{row} * n + i] = {expression};" for row, expression in enumerate(table)]
    source = SOURCE.format(
        before=before,
        result=c_type(result, shape),
        parameters=", ".join(f"{c_type(x.dtype, shape)}* in_{name}" for name, x in inputs.items()),
        body="\n  ".join(body),
    )
    args = {"n": shape[0], "out": blank((len(table), *shape), result), **inputs}
    out = cuda("elementwise", -(-shape[0] // 64), 64, source=source, arch=arch, **args)["out"]
    wrong = []
    for actual, (expression, expected) in zip(out, table.items(), strict=True):
        try:
            if ulps:
                assert_ulps(actual, expected, ulps, expression)
            else:
                assert_equal(actual, expected.astype(result), expression)
        except AssertionError as error:
            wrong.append(str(error))
    assert not wrong, "\n".join(wrong)
