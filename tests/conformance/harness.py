"""One package's bindings, Cupric's or NVIDIA's, connected to the recorder in this process."""

import ctypes
import importlib
import json
import os
import traceback

from tests.conformance import recorder
from tests.conformance.exchanges import ASKED_SIZE
from tests.conformance.helpers import LIBRARIES, MODULES, THEIRS
from tests.conformance.samples import WORD, Samples, pointer_at, store

_Hook = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_void_p)
_FUNCTIONS = {function.name: function for library in LIBRARIES.values() for function in library.functions}


def _redirect_static_runtime(library):
    """NVIDIA's runtime is linked in, but its Python layer takes each function from this table on import."""
    get_name = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
    prototype = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)
    make_capsule = prototype(("PyCapsule_New", ctypes.pythonapi))
    table = importlib.import_module("cuda.bindings.cyruntime").__pyx_capi__
    for name, capsule in table.items():
        if hasattr(library, name):
            table[name] = make_capsule(getattr(library, name), get_name(capsule), None)


def in_child(work):
    """What `work` gives, from a fork, so that a crash or a damaged heap spoils nothing else."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            with open(writer, "w") as pipe:
                pipe.write(json.dumps(work()))
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        text = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status <= 0, "the test itself failed"
    return None if status else json.loads(text)


class Harness:
    def __init__(self, package, folder):
        names = MODULES if package == THEIRS else LIBRARIES
        # Cupric takes a cuFile that the process has already loaded globally to be NVIDIA's.
        self._libraries = {
            name: ctypes.CDLL(
                str(folder / recorder.FILE_NAMES[name]), ctypes.RTLD_GLOBAL * (name == "cufile")
            )
            for name in names
        }
        self._hook = _Hook(self._dispatch)
        for library in self._libraries.values():
            ctypes.c_void_p.in_dll(library, "recorder_hook").value = ctypes.cast(
                self._hook, ctypes.c_void_p
            ).value
        if package == THEIRS:
            _redirect_static_runtime(self._libraries["runtime"])
        self.modules = {name: importlib.import_module(f"{package}.bindings.{name}") for name in names}
        assert self.modules["driver"].__name__ == f"{package}.bindings.driver"
        self.facts = json.loads((folder / "facts.json").read_text())
        self.samples = {
            name: Samples([self.modules[name], self.modules["driver"]], self.facts) for name in names
        }
        self.lookups = {}  # by driver function, the version and flags that it was last asked for with
        self.symbol = None  # the one through which the awaited function was entered
        self._awaited = self._play = None

    def expect(self, name, play):
        """Has `play` stand for the C function, with the addresses of its arguments and of its result."""
        self._awaited, self._play = name, play

    def _dispatch(self, symbol, arguments, result):
        symbol = symbol.decode()
        name = "cuGetProcAddress" if symbol == recorder.LOOKUP else symbol.split("_pt")[0]
        parameters = _FUNCTIONS[name].parameters
        slots = [pointer_at(arguments + at * WORD) for at in range(len(parameters))]
        if symbol == recorder.LOOKUP:
            self._look_up(*slots[:4])
        elif name == self._awaited:
            self.symbol = symbol
            self._play(slots, result)
        else:
            self._answer_in_passing(parameters, slots)

    def _answer_in_passing(self, parameters, slots):
        for parameter, slot in zip(parameters, slots, strict=True):
            if "out" in parameter.notes:
                number = ASKED_SIZE if parameter.base in ("int", "size_t") else 0
                store(
                    pointer_at(slot), number.to_bytes(self.samples["driver"].size(parameter.base), "little")
                )

    def _look_up(self, stem, target, version, flags):
        """Plays cuGetProcAddress. The version only chooses between NAME and NAME_v2, and is recorded."""
        stem = ctypes.string_at(pointer_at(stem)).decode()
        version, flags = ctypes.c_int.from_address(version).value, ctypes.c_uint64.from_address(flags).value
        later = _FUNCTIONS.get(f"{stem}_v2")
        name = later.name if later and int(later.notes["since"]) <= version else stem
        self.lookups[name] = {"version": version, "flags": flags}
        function = getattr(self._libraries["driver"], recorder.HIDDEN_PREFIX + name, None)
        store(pointer_at(target), bytes(ctypes.cast(function, ctypes.c_void_p)))
