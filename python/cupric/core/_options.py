"""Option classes."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

_Path = str | os.PathLike[str]
_Macro = str | tuple[str, str]


@dataclass
class StreamOptions:
    """A non-blocking stream does not take turns with the default stream. Lower priorities run first."""

    nonblocking: bool = True
    priority: int | None = None


def _option(to_flags: Callable[[Any], list[str]]) -> Any:
    return field(default=None, metadata={"to_flags": to_flags})


def _switch(flag: str) -> Any:
    return _option(lambda on: [flag] if on else [])


def _boolean(flag: str) -> Any:
    return _option(lambda on: [f"{flag}={'true' if on else 'false'}"])


def _values(flag: str) -> Any:
    return _option(
        lambda given: [f"{flag}={v}" for v in (given if isinstance(given, (list, tuple)) else [given])]
    )


def _macro_flags(given: _Macro | Sequence[_Macro]) -> list[str]:
    is_pair = isinstance(given, tuple) and len(given) == 2 and all(isinstance(part, str) for part in given)
    macros: Sequence[Any] = [given] if isinstance(given, str) or is_pair else given
    for macro in macros:
        if not isinstance(macro, str) and not (isinstance(macro, tuple) and len(macro) == 2):
            raise TypeError(f"define_macro takes names and (name, value) pairs, not {macro!r}")
    return [f"--define-macro={m if isinstance(m, str) else f'{m[0]}={m[1]}'}" for m in macros]


@dataclass
class ProgramOptions:
    """NVRTC's options. None leaves the compiler's default; for `arch` it means the current device's."""

    name: str | None = "default_program"
    arch: str | None = None
    relocatable_device_code: bool | None = _boolean("--relocatable-device-code")
    extensible_whole_program: bool | None = _switch("--extensible-whole-program")
    debug: bool | None = _switch("--device-debug")
    lineinfo: bool | None = _switch("--generate-line-info")
    device_code_optimize: bool | None = _switch("--dopt=on")
    ptxas_options: str | Sequence[str] | None = _values("--ptxas-options")
    max_register_count: int | None = _values("--maxrregcount")
    ftz: bool | None = _boolean("--ftz")
    prec_sqrt: bool | None = _boolean("--prec-sqrt")
    prec_div: bool | None = _boolean("--prec-div")
    fma: bool | None = _boolean("--fmad")
    use_fast_math: bool | None = _switch("--use_fast_math")
    extra_device_vectorization: bool | None = _switch("--extra-device-vectorization")
    define_macro: _Macro | Sequence[_Macro] | None = _option(_macro_flags)
    undefine_macro: str | Sequence[str] | None = _values("--undefine-macro")
    include_path: _Path | Sequence[_Path] | None = _values("--include-path")
    pre_include: _Path | Sequence[_Path] | None = _values("--pre-include")
    no_source_include: bool | None = _switch("--no-source-include")
    std: str | None = _values("--std")
    disable_warnings: bool | None = _switch("--disable-warnings")
    restrict: bool | None = _switch("--restrict")
    device_as_default_execution_space: bool | None = _switch("--device-as-default-execution-space")
    device_int128: bool | None = _switch("--device-int128")
    diag_error: int | Sequence[int] | None = _values("--diag-error")
    diag_suppress: int | Sequence[int] | None = _values("--diag-suppress")
    diag_warn: int | Sequence[int] | None = _values("--diag-warn")

    def _settings(self) -> tuple[str, str | None, tuple[str, ...]]:
        """The name, the architecture and the flags, for Program."""
        flags = []
        for option in fields(self):
            if "to_flags" in option.metadata and (value := getattr(self, option.name)) is not None:
                flags += option.metadata["to_flags"](value)
        return self.name or "default_program", self.arch, tuple(flags)
