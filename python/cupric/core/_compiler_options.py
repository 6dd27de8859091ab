"""The options of the compilers and the linker. Each field says how every tool that has it spells it."""

import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from cupric._native import CUDAError, Device

_Path = str | os.PathLike[str]
_Macro = str | tuple[str, str]
_Texts = str | Sequence[str]
_Spelling = Callable[[Any], list[str]]


def _switch(flag: str) -> _Spelling:
    return lambda on: [flag] if on else []


def _boolean(flag: str, off: str = "false", on: str = "true") -> _Spelling:
    return lambda is_on: [f"{flag}={on if is_on else off}"]


def _values(prefix: str) -> _Spelling:
    def spell(given: Any) -> list[str]:
        values = given if isinstance(given, (list, tuple)) else [given]
        return [prefix + (os.fsdecode(v) if isinstance(v, (bytes, os.PathLike)) else str(v)) for v in values]

    return spell


def _nothing(_: object) -> list[str]:
    return []


def _macros(given: _Macro | Sequence[_Macro]) -> list[str]:
    is_pair = isinstance(given, tuple) and len(given) == 2 and all(isinstance(part, str) for part in given)
    macros: list[Any] = (
        [given] if is_pair or isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    )
    for macro in macros:
        if not isinstance(macro, str) and not (isinstance(macro, tuple) and len(macro) == 2):
            raise TypeError(f"define_macro takes names and (name, value) pairs, not {macro!r}")
    return [f"--define-macro={m if isinstance(m, str) else f'{m[0]}={m[1]}'}" for m in macros]


def _bundled_headers(on: bool) -> list[str]:
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return [f"--use-bundled-headers={cache}/cupric/nvrtc-headers"] if on else []


def _option(nvrtc: _Spelling, nvvm: _Spelling | None = None) -> Any:
    """NVVM refuses what it has no spelling for."""
    return field(default=None, metadata={"nvrtc": nvrtc, "nvvm": nvvm})


def _arithmetic(nvrtc: str, nvvm: str) -> Any:
    return _option(_boolean(nvrtc), _boolean(nvvm, "0", "1"))


def _link_option(spelling: _Spelling) -> Any:
    return field(default=None, metadata={"nvjitlink": spelling})


def _text(name: str, value: object) -> str | None:
    if not isinstance(value, str | None):
        raise TypeError(f"{name} must be a str, not {type(value).__name__}")
    _check_characters(name, value or "", "strict")
    return value


def _check_characters(name: str, text: str, errors: str) -> None:
    if "\0" in text:
        raise ValueError(f"{name} holds a NUL character")
    try:
        text.encode(errors=errors)
    except UnicodeError as error:
        raise ValueError(f"{name} cannot be converted: {error}") from None


def _spelt(name: str, spelling: _Spelling, value: object) -> list[str]:
    flags = spelling(value)
    _check_characters(name, "".join(flags), "surrogateescape")
    return flags


def _flags(options: Any, tool: str) -> list[str]:
    flags, refused = [], []
    for option in fields(options):
        if tool in option.metadata and (value := getattr(options, option.name)) is not None:
            if spelling := option.metadata[tool]:
                flags += _spelt(option.name, spelling, value)
            elif value is not False:
                refused.append(option.name)
    if refused:
        raise CUDAError(f"these options are not supported by NVVM: {', '.join(refused)}")
    return flags


def _arch(given: str | None) -> str:
    return given or f"sm_{Device().arch}"


@dataclass
class LinkerOptions:
    """nvJitLink's options. None leaves its default; for `arch` it means the current device's."""

    name: str | None = "<default linker>"
    arch: str | None = None
    max_register_count: int | None = _link_option(_values("-maxrregcount="))
    time: bool | None = _link_option(_switch("-time"))
    verbose: bool | None = _link_option(_switch("-verbose"))
    link_time_optimization: bool | None = _link_option(_switch("-lto"))
    ptx: bool | None = _link_option(_switch("-ptx"))
    optimization_level: int | None = _link_option(_values("-O"))
    debug: bool | None = _link_option(_switch("-g"))
    lineinfo: bool | None = _link_option(_switch("-lineinfo"))
    ftz: bool | None = _link_option(_boolean("-ftz", "0", "1"))
    prec_div: bool | None = _link_option(_boolean("-prec-div", "0", "1"))
    prec_sqrt: bool | None = _link_option(_boolean("-prec-sqrt", "0", "1"))
    fma: bool | None = _link_option(_boolean("-fma", "0", "1"))
    kernels_used: _Texts | None = _link_option(_values("-kernels-used="))
    variables_used: _Texts | None = _link_option(_values("-variables-used="))
    optimize_unused_variables: bool | None = _link_option(_switch("-optimize-unused-variables"))
    ptxas_options: _Texts | None = _link_option(_values("-Xptxas="))
    split_compile: int | None = _link_option(_values("-split-compile="))
    split_compile_extended: int | None = _link_option(_values("-split-compile-extended="))
    no_cache: bool | None = _link_option(_switch("-no-cache"))
    numba_debug: bool | None = None  # no linker has it

    def as_bytes(self, backend: str = "nvjitlink") -> list[bytes]:
        """The flags, for calling nvJitLink directly."""
        if str(backend).lower() != "nvjitlink":
            raise ValueError(f"Unknown backend {backend!r}; it must be 'nvjitlink'")
        return list(map(os.fsencode, [f"-arch={_arch(self.arch)}", *_flags(self, "nvjitlink")]))

    def _settings(self) -> tuple[str, str | None, tuple[bytes, ...]]:
        return (
            _text("name", self.name) or "<default linker>",
            _text("arch", self.arch),
            tuple(map(os.fsencode, _flags(self, "nvjitlink"))),
        )


@dataclass
class ProgramOptions:
    """A compiler's options. None leaves its default; for `arch` it means the current device's.

    A PTX program takes those that LinkerOptions has too.
    """

    name: str | None = "default_program"
    arch: str | None = None
    relocatable_device_code: bool | None = _option(_boolean("--relocatable-device-code"))
    extensible_whole_program: bool | None = _option(_switch("--extensible-whole-program"))
    debug: bool | None = _option(_switch("--device-debug"), _switch("-g"))
    lineinfo: bool | None = _option(_switch("--generate-line-info"))
    device_code_optimize: bool | None = _option(_switch("--dopt=on"), _boolean("-opt", "0", "3"))
    ptxas_options: _Texts | None = _option(_values("--ptxas-options="))
    max_register_count: int | None = _option(_values("--maxrregcount="))
    ftz: bool | None = _arithmetic("--ftz", "-ftz")
    prec_sqrt: bool | None = _arithmetic("--prec-sqrt", "-prec-sqrt")
    prec_div: bool | None = _arithmetic("--prec-div", "-prec-div")
    fma: bool | None = _arithmetic("--fmad", "-fma")
    use_fast_math: bool | None = _option(_switch("--use_fast_math"))
    extra_device_vectorization: bool | None = _option(_switch("--extra-device-vectorization"))
    link_time_optimization: bool | None = _option(_switch("--dlink-time-opt"), _nothing)
    gen_opt_lto: bool | None = _option(_switch("--gen-opt-lto"))
    define_macro: _Macro | Sequence[_Macro] | None = _option(_macros)
    undefine_macro: _Texts | None = _option(_values("--undefine-macro="))
    include_path: _Path | Sequence[_Path] | None = _option(_values("--include-path="))
    use_bundled_headers: bool | None = _option(_bundled_headers)
    pre_include: _Path | Sequence[_Path] | None = _option(_values("--pre-include="))
    no_source_include: bool | None = _option(_switch("--no-source-include"))
    std: str | None = _option(_values("--std="))
    builtin_move_forward: bool | None = _option(_boolean("--builtin-move-forward"))
    builtin_initializer_list: bool | None = _option(_boolean("--builtin-initializer-list"))
    disable_warnings: bool | None = _option(_switch("--disable-warnings"))
    restrict: bool | None = _option(_switch("--restrict"))
    device_as_default_execution_space: bool | None = _option(_switch("--device-as-default-execution-space"))
    device_int128: bool | None = _option(_switch("--device-int128"))
    optimization_info: str | None = _option(_values("--optimization-info="))
    no_display_error_number: bool | None = _option(_switch("--no-display-error-number"))
    diag_error: int | Sequence[int] | None = _option(_values("--diag-error="))
    diag_suppress: int | Sequence[int] | None = _option(_values("--diag-suppress="))
    diag_warn: int | Sequence[int] | None = _option(_values("--diag-warn="))
    brief_diagnostics: bool | None = _option(_boolean("--brief-diagnostics"))
    time: _Path | None = _option(_values("--time="))
    split_compile: int | None = _option(_values("--split-compile="))
    fdevice_syntax_only: bool | None = _option(_switch("--fdevice-syntax-only"))
    minimal: bool | None = _option(_switch("--minimal"))
    no_cache: bool | None = _option(_switch("--no-cache"), _nothing)
    fdevice_time_trace: _Path | None = _option(_values("--fdevice-time-trace="), _nothing)
    device_float128: bool | None = _option(_switch("--device-float128"), _nothing)
    frandom_seed: str | None = _option(_values("--frandom-seed="), _nothing)
    ofast_compile: str | None = _option(_values("--Ofast-compile="), _nothing)
    pch: bool | None = _option(_switch("--pch"), _nothing)
    create_pch: _Path | None = _option(_values("--create-pch="), _nothing)
    use_pch: _Path | None = _option(_values("--use-pch="), _nothing)
    pch_dir: _Path | None = _option(_values("--pch-dir="), _nothing)
    pch_verbose: bool | None = _option(_boolean("--pch-verbose"), _nothing)
    pch_messages: bool | None = _option(_boolean("--pch-messages"), _nothing)
    instantiate_templates_in_pch: bool | None = _option(_boolean("--instantiate-templates-in-pch"), _nothing)
    extra_sources: Sequence[tuple[str, str | bytes | bytearray]] | None = None
    use_libdevice: bool | None = None
    numba_debug: bool | None = _option(_switch("--numba-debug"), _switch("-numba-debug"))

    def __repr__(self) -> str:
        shown = (
            f"{f.name}={getattr(self, f.name)!r}" for f in fields(self) if getattr(self, f.name) is not None
        )
        return f"ProgramOptions({', '.join(shown)})"

    def as_bytes(self, backend: str, target_type: str | None = None) -> list[bytes]:
        """The flags, for calling "nvrtc" or "nvvm" directly."""
        tool, arch = str(backend).lower(), _arch(self.arch)
        if tool not in ("nvrtc", "nvvm"):
            raise ValueError(f"Unknown backend {backend!r}; it must be 'nvrtc' or 'nvvm'")
        flags = [f"-arch={arch.replace('sm_', 'compute_') if tool == 'nvvm' else arch}", *_flags(self, tool)]
        if tool == "nvvm" and target_type == "ltoir":
            flags.append("-gen-lto")
        return list(map(os.fsencode, flags))

    def _for_linker(self) -> LinkerOptions:
        if self.numba_debug:
            warnings.warn("numba_debug is ignored for a PTX program", stacklevel=3)
        return LinkerOptions(
            **{f.name: getattr(self, f.name) for f in fields(LinkerOptions) if hasattr(self, f.name)}
        )

    def _extra_sources(self) -> tuple[tuple[str, bytes], ...]:
        pairs = []
        given = self.extra_sources or ()
        for pair in given if isinstance(given, Iterable) else [given]:
            is_pair = isinstance(pair, (tuple, list)) and len(pair) == 2 and isinstance(pair[0], str)
            if not is_pair or not isinstance(source := pair[1], (str, bytes, bytearray)):
                raise TypeError(f"extra_sources takes (name, source) pairs, not {pair!r:.80}")
            pairs.append((pair[0], source.encode() if isinstance(source, str) else bytes(source)))
        return tuple(pairs)

    def _settings(self, code_type: str) -> tuple[object, ...]:
        tool = {"c++": "nvrtc", "ptx": "nvjitlink", "nvvm": "nvvm"}[code_type]
        flags = tuple(map(os.fsencode, _flags(self._for_linker() if code_type == "ptx" else self, tool)))
        return (
            _text("name", self.name) or "default_program",
            _text("arch", self.arch),
            flags,
            self.use_libdevice,
            self._extra_sources(),
        )
