"""The CPU device rounds approximate instructions correctly, so it is within any bound that a GPU promises."""

import math
import os

import numpy as np
import pytest
from cuda.bindings import driver

from tests.driver.helpers import compiled, packed, read
from tests.ptx import sweep
from tests.ptx.edges import FLOATS, noise
from tests.ptx.forms import APPROXIMATE
from tests.support import ok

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


def unit(exact, fraction_bits):
    return np.ldexp(1.0, np.frexp(exact)[1] - 1 - fraction_bits)


@np.errstate(all="ignore")
def measured(form, bits):
    """Each row's sources, exact result, error and unit in the last place, where all are normal numbers."""
    root, sources = form.text.split(".")[0], sweep.sources_of(form)
    fraction_bits, least = FLOATS[form.result.removesuffix("x2")][1], sweep.least_normal(form.result)
    if ".ftz.f64" in form.text:  # these see and give only the upper half of a double
        sources, fraction_bits = [(sources[0].view("u8") >> 32 << 32).view("f8")], fraction_bits - 32
    exact = EXACT[root](*(each.astype(np.longdouble) for each in sources))
    normal = np.all([(np.abs(each) >= least) & (np.abs(each) <= 1 / least) for each in [*sources, exact]], 0)
    error = np.nan_to_num(np.abs(sweep.numbers(bits, form.result) - exact), nan=np.inf)
    return [each[normal] for each in (sources[0], exact, error, unit(exact, fraction_bits))]


@pytest.mark.parametrize("name", APPROXIMATE)
def test_instructions(name):
    for form, bits in zip(APPROXIMATE[name], sweep.run(APPROXIMATE[name]), strict=True):
        source, exact, error, last_place = measured(form, bits)
        if os.environ["CUPRIC_DEVICE"] == "cpu":
            beyond = error > 0.501 * last_place
        else:  # only to show that a GPU means the same function
            beyond = error > np.maximum(4 * last_place, 2**-10 * np.maximum(np.abs(exact), 1))
            beyond &= np.abs(source) <= (100 if form.text[:3] in ("sin", "cos") else np.inf)
        assert len(source) > 500
        assert source[beyond][:3].tolist() == [], f"{form.text}: {error[beyond][:3]} from {exact[beyond][:3]}"


def test_division_by_a_vast_number():
    """It gives zero, or NaN from an infinity, as the toolkit's header says of __fdividef."""
    (form,) = (each for forms in APPROXIMATE.values() for each in forms if "div.approx.f32" in each.text)
    (dividend, divisor), result = sweep.sources_of(form), sweep.numbers(sweep.run([form])[0], "f32")
    vast = np.isfinite(divisor) & (np.abs(divisor) > 2.0**126)
    finite, infinite = result[vast & np.isfinite(dividend)], result[vast & np.isinf(dividend)]
    assert len(finite) and len(infinite)
    assert not finite.any() and np.isnan(infinite).all()


# For x from 0.01 to 8: an expression, its reference, and how many units in the last place it may be off by.
# The functions are NVIDIA's code on top of those instructions, and the tolerances are our own.
LIBRARY = [
    ("exp(x)", math.exp, 3),
    ("exp2(-x)", lambda x: 2**-x, 3),
    ("expm1(x)", math.expm1, 2),
    ("log(x)", math.log, 2),
    ("pow(x, x)", lambda x: x**x, 5),
    ("tan(x)", math.tan, 5),
    ("tanh(x)", math.tanh, 3),
    ("sinh(x)", math.sinh, 4),
    ("asin(x / 8)", lambda x: math.asin(x / 8), 3),
    ("atan2(x, x / x / 2)", lambda x: math.atan2(x, 0.5), 4),
    ("erf(x)", math.erf, 3),
    ("erfc(x)", math.erfc, 6),
    ("rsqrt(x)", lambda x: x**-0.5, 3),
    ("hypot(x, x / 2)", lambda x: math.hypot(x, x / 2), 4),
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
        worst = np.max(np.abs(actual - exact) / unit(exact, np.finfo(kind).nmant))
        assert worst <= units, f"{expression}: {worst}"
