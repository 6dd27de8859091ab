"""Prints the signature of each function that a package offers to Cython code."""

import ctypes
import importlib
import json
import sys

from tests.conformance.helpers import LIBRARIES

name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
tables = [importlib.import_module(f"{sys.argv[1]}.bindings.cy{name}").__pyx_capi__ for name in LIBRARIES]
print(json.dumps({name: name_of(capsule).decode() for table in tables for name, capsule in table.items()}))
