"""Prints as JSON what a package's cuFile bindings offer. usage: inventory_cufile.py PACKAGE"""

import importlib
import inspect
import json
import re
import sys
import sysconfig
from pathlib import Path


def _layout(dtype):
    if not dtype.names:
        return [dtype.base.str, dtype.shape] if not dtype.base.names else [_layout(dtype.base), dtype.shape]
    return [dtype.itemsize, [[name, dtype.fields[name][1], _layout(dtype[name])] for name in dtype.names]]


def _arguments(function):
    """Cython shows some signatures only in the first line of the documentation."""
    try:
        return list(inspect.signature(function).parameters)
    except ValueError:
        return re.findall(r"(\w+)[,)]", function.__doc__.splitlines()[0])


def _describe(value):
    if hasattr(value, "__members__"):
        return {name: int(member) for name, member in value.__members__.items()}
    if inspect.isclass(value):
        public = {name for name in dir(value) if not name.startswith("_")} - {"getPtr"}
        return [sorted(public), hasattr(value, "__len__")]
    return _arguments(value) if callable(value) else _layout(value)


def main(package):
    # NVIDIA's runs without `site`, and needs NumPy.
    sys.path.append(sysconfig.get_path("purelib", vars={"base": Path(sys.executable).parents[1]}))
    module = importlib.import_module(f"{package}.bindings.cufile")
    assert module.__name__ == f"{package}.bindings.cufile"
    print(json.dumps({name: _describe(getattr(module, name)) for name in dir(module) if name[0] != "_"}))


if __name__ == "__main__":
    main(*sys.argv[1:])
