"""Answers for NVIDIA's `cuda.*` names with Cupric's own module objects: for all of them, or for none."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from importlib.metadata import Distribution, DistributionFinder
    from types import ModuleType
else:
    # Importing importlib would take longer than importing the bindings.
    ModuleSpec = type(__spec__)

# Set by `cupric run`, for the command and its children.
ACTIVE_VARIABLE = "_CUPRIC_ACTIVE"

_PACKAGES = ("cuda.bindings", "cuda.core", "cuda.pathfinder")
# The top-level modules that cuda-bindings 12.9 still has.
_OLD_NAMES = {
    "cuda.cuda": "cupric.bindings.driver",
    "cuda.cudart": "cupric.bindings.runtime",
    "cuda.nvrtc": "cupric.bindings.nvrtc",
}
# Holds a `cuda/` of type stubs. The dot keeps tools that walk this package from taking it for a subpackage.
_STUB_FOLDER = ".stubs"


def _our_name(name: str) -> "str | None":
    if ".".join(name.split(".")[:2]) in _PACKAGES:
        return "cupric" + name.removeprefix("cuda")
    return _OLD_NAMES.get(name)


def _import(name: str) -> "ModuleType":
    __import__(name)
    return sys.modules[name]


class _Finder:
    def __init__(self) -> None:
        self.serves: bool | None = None  # decided when the first name is asked for

    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name != "cuda" and not (name.startswith("cuda.") and _our_name(name)):
            return None
        if name == "cuda":
            # Other distributions share this namespace package, so we make one only if none is installed.
            return self._ask_others(name, path) or ModuleSpec(name, None, is_package=True)
        if self.serves is None:
            self.serves = not self._sees_nvidia()
        if not self.serves:
            return None
        if not self._find_ours("cupric._native"):
            raise ImportError(
                f"Cupric was built for another version of Python; install it for {sys.executable}", name=name
            )
        ours = _our_name(name)
        assert ours
        # An upgrade can leave the folder of a package that is gone, and that has no origin.
        if not (spec := self._find_ours(ours)) or not spec.origin:
            # Returning None would let NVIDIA's module of that name in beside ours.
            raise ModuleNotFoundError(f"No module named {name!r}: Cupric does not provide it", name=name)
        is_package = spec.submodule_search_locations is not None
        return ModuleSpec(name, self, origin=spec.origin, is_package=is_package)  # type: ignore[arg-type]

    def find_distributions(self, context: "DistributionFinder.Context | None" = None) -> "list[Distribution]":
        # Installers list everything, or name the folders to look in. They must see only what is on disk.
        name = context.name if context and "path" not in vars(context) else None
        if not name or not name.lower().startswith("cuda"):
            return []
        from cupric import _distributions

        _import("cuda")
        serves = not self._sees_nvidia() if self.serves is None else self.serves
        return _distributions.named(name) if serves else []

    def create_module(self, spec: "ModuleSpec") -> None:
        return None

    def exec_module(self, placeholder: "ModuleType") -> None:
        # An import returns whatever sys.modules holds when it ends. Putting our module there, and not
        # returning it from create_module, keeps its __spec__ from being overwritten.
        ours = _our_name(placeholder.__name__)
        assert ours
        sys.modules[placeholder.__name__] = _import(ours)

    def _find_ours(self, name: str) -> "ModuleSpec | None":
        if module := sys.modules.get(name):
            return module.__spec__
        return self._ask_others(name, getattr(_import(name.rpartition(".")[0]), "__path__", []))

    def _ask_others(self, name: str, path: "Sequence[str] | None") -> "ModuleSpec | None":
        for finder in sys.meta_path:
            if finder is not self and hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path)):
                return spec
        return None

    def _sees_nvidia(self) -> bool:
        path = getattr(sys.modules.get("cuda"), "__path__", [])
        # A folder that an uninstall left behind is found as a namespace package, which has no origin.
        return any(
            (spec := self._ask_others(name, path)) and spec.origin for name in (*_PACKAGES, *_OLD_NAMES)
        )


_finder = _Finder()


def install() -> None:
    """Serves the names under `cupric run`, and wherever none of NVIDIA's packages is installed."""
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
    if os.environ.get(ACTIVE_VARIABLE) and _finder.serves is None:
        _finder.serves = True


def activate() -> None:
    """Makes `cuda.bindings` and `cuda.core` Cupric's in this process, even if NVIDIA's are installed.

    Raises RuntimeError if one of NVIDIA's is already imported.
    """
    for name, module in sorted(sys.modules.copy().items()):
        if _our_name(name) and module and not module.__name__.startswith("cupric."):
            raise RuntimeError(
                f"NVIDIA's {name} is already imported; call cupric.activate() earlier, or use `cupric run`"
            )
    install()
    _finder.serves = True
