"""Approximate instructions, and the library functions that are made of them, keep within their bounds."""

import math

import numpy as np
import pytest
import sweep
from cuda.bindings import driver
from edges import noise
from forms import APPROXIMATE
from kit import compiled, packed, read, same
from support import ok

EXACT = {
    "div": np.divide,
    "rcp": np.reciprocal,
    "sqrt": np.sqrt,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sin": np.sin,
    "cos": np.cos,
    "lg2": np.log2,
    "ex2": np.exp2,
    "tanh": np.tanh,
}


def unit(exact, kind=np.float32):
    return np.spacing(np.abs(exact).astype(kind)).astype(float)


def allowed_error(root, kind, sources, exact):
    """Infinite where there is no bound."""
    size = np.abs(exact)
    if kind == "f64":
        return size * 2**-19
    if kind != "f32":
        brain = kind.startswith("bf16")
        return size * 2 ** (-7 if brain else -9.9) if root == "ex2" else 2 ** (-7.99 if brain else -10.987)
    return {
        "div": np.where(np.abs(sources[-1]) <= 2.0**126, 2 * unit(exact), np.inf),
        "rcp": unit(exact),
        "sqrt": size * 2**-23,
        "rsqrt": size * 2**-22.9,
        "sin": np.where(np.abs(sources[0]) <= 2 * np.pi, 2**-20.5, np.inf),
        "cos": np.where(np.abs(sources[0]) <= 2 * np.pi, 2**-20.5, np.inf),
        "lg2": np.maximum(size, 1) * 2**-22,
        "ex2": 2.5 * unit(exact),  # two units from the rounded result
        "tanh": size * 2**-11,
    }[root]


@pytest.mark.parametrize("name", APPROXIMATE)
@np.errstate(all="ignore")
def test_instructions(name):
    for form, bits in zip(APPROXIMATE[name], sweep.run(APPROXIMATE[name]), strict=True):
        root, sources = form.text.split(".")[0], sweep.sources_of(form)
        exact, least = EXACT[root](*sources), sweep.least_normal(form.result)
        normal = np.all(
            [(np.abs(each) >= least) & (np.abs(each) < 2 / least) for each in [*sources, exact]], 0
        )
        error = np.abs(sweep.numbers(bits, form.result) - exact)
        beyond = normal & ~(
            np.nan_to_num(error, nan=np.inf) <= allowed_error(root, form.result, sources, exact)
        )
        assert normal.sum() > 500
        same(
            sources[0][beyond][:3].tolist(), [], f"{form.text}: {error[beyond][:3]} from {exact[beyond][:3]}"
        )


# For x from 0.01 to 8: an expression, its reference, and the units in the last place that it may be off by.
LIBRARY = [
    ("exp(x)", math.exp, 2),
    ("exp2(-x)", lambda x: 2**-x, 2),
    ("expm1(x)", math.expm1, 1),
    ("log(x)", math.log, 1),
    ("pow(x, x)", lambda x: x**x, 4),
    ("tan(x)", math.tan, 4),
    ("tanh(x)", math.tanh, 2),
    ("sinh(x)", math.sinh, 3),
    ("asin(x / 8)", lambda x: math.asin(x / 8), 2),
    ("atan2(x, x / x / 2)", lambda x: math.atan2(x, 0.5), 3),
    ("erf(x)", math.erf, 2),
    ("erfc(x)", math.erfc, 5),
    ("rsqrt(x)", lambda x: x**-0.5, 2),
    ("hypot(x, x / 2)", lambda x: math.hypot(x, x / 2), 3),
]


@pytest.mark.parametrize(("name", "kind"), [("float", np.float32), ("double", np.float64)])
def test_library(name, kind):
    given = (0.01 + noise("library", 1024) / 2.0**64 * 7.99).astype(kind)
    steps = "".join(f"*(place += 1024) = {expression};" for expression, _, _ in LIBRARY)
    source = f'extern "C" __global__ void k({name} *place) {{ auto x = *(place += blockIdx.x); {steps} }}'
    module = ok(driver.cuModuleLoadData(compiled(source)))
    size = given.nbytes * (1 + len(LIBRARY))
    memory = ok(driver.cuMemAlloc(size))
    ok(driver.cuMemcpyHtoD(memory, given, given.nbytes))
    function = ok(driver.cuModuleGetFunction(module, b"k"))
    ok(driver.cuLaunchKernel(function, 1024, 1, 1, 1, 1, 1, 0, 0, packed(memory), 0))
    results = np.frombuffer(read(memory, size), kind).reshape(-1, 1024)[1:]
    ok(driver.cuMemFree(memory))
    ok(driver.cuModuleUnload(module))
    for (expression, reference, units), actual in zip(LIBRARY, results, strict=True):
        exact = np.array([reference(x) for x in given.tolist()])
        worst = np.max(np.abs(actual - exact) / unit(exact, kind))
        same(worst <= units + 1, True, f"{expression}: {worst}")  # one more for the reference's own error
