"""Stand-ins for NVIDIA's libraries. Each function hands the addresses of its arguments to a hook."""

from declaration import Declaration, parameter_list

from tests.conformance.helpers import LIBRARIES, MODULES, compile_c

FILE_NAMES = {
    "driver": "libcuda.so.1",
    "runtime": "libcudart.so.13",
    "nvrtc": "libnvrtc.so.13",
    "nvjitlink": "libnvJitLink.so.13",
    "nvfatbin": "libnvfatbin.so.13",
    "nvvm": "libnvvm.so.4",
    "cufile": "libcufile_recorder.so",
}

# The driver's functions can be reached only through LOOKUP. A prefix hides their exported names from dlsym.
LOOKUP = "cuGetProcAddress_v2"
HIDDEN_PREFIX = "recorded_"


def is_inline(function):
    return function.notes.get("wrapper") == "make_struct"


def per_thread_suffix(function):
    """Gives the runtime some functions of each kind, much as NVIDIA's has."""
    if any(parameter.type == "cudaStream_t" for parameter in function.parameters):
        return "_ptsz"
    return "_ptds" if function.name.startswith(("cudaMemcpy", "cudaMemset")) else ""


def _definition(function, symbol, label):
    head = Declaration(function.result.type, symbol).as_c()
    addresses = "".join(f"&{parameter.name}, " for parameter in function.parameters)
    is_void = function.result.type == "void"
    return f"""{head}({parameter_list(function.parameters)}) {{
        {"long" if is_void else function.result.type} recorded_result = {{0}};
        recorder_hook("{label}", (const void *[]){{{addresses}0}}, &recorded_result);
        return {"" if is_void else "recorded_result"};
    }}"""


def _definitions(library):
    for function in library.functions:
        name = function.name
        if library.name == "driver":
            yield _definition(function, HIDDEN_PREFIX + name, name)
            if name == "cuGetProcAddress":
                yield _definition(function, LOOKUP, LOOKUP)
        elif not is_inline(function):
            for symbol in {name, name + per_thread_suffix(function)}:
                yield _definition(function, symbol, symbol)


def build(folder):
    """Builds the stand-ins beside the generated headers. Gives the variables that point Cupric at them."""
    for name in LIBRARIES:
        lines = [
            f'#include "generated/{name}_api.h"',
            "void (*recorder_hook)(const char *symbol, const void **arguments, void *result);",
            *_definitions(LIBRARIES[name]),
        ]
        flags = ["-shared", "-fPIC", f"-Wl,-soname,{FILE_NAMES[name]}", "-I", folder]
        compile_c("\n".join(lines), *flags, "-o", folder / FILE_NAMES[name])
    paths = {f"CUPRIC_{name.upper()}_LIBRARY": str(folder / FILE_NAMES[name]) for name in MODULES}
    return paths | {"CUPRIC_CUFILE": "vendor"}
