"""The options of the compilers and the linker. Each field says how every tool that has it spells it."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, TypedDict

from cupric._native import LANGUAGE_CXX, LANGUAGE_PTX, CUDAError, Device
from cupric.core import _values
from cupric.core._values import integer, items, options_of, refuse, refuse_type, switch, text, warn

_Path = str | os.PathLike[str]
_MacroValue = str | float | None
_Macro = str | tuple[str, _MacroValue]
_Texts = str | Collection[str]
# These take an option's name and its value.
_Reader = Callable[[str, Any], str]
_Spelling = Callable[[str, Any], list[str]]


def _number(name: str, value: Any) -> str:
    """A text, such as a diagnostic's name, is for the compiler to judge."""
    if isinstance(value, bool):
        refuse_type(name, "an integer", value)
    return (
        text(name, value) if isinstance(value, (str, bytes)) else str(integer(name, value, -(2**63), 2**64))
    )


def _thread_count(name: str, value: Any) -> str:
    """nvJitLink would take any text."""
    is_digits = isinstance(value, (str, bytes)) and value.isascii() and value.isdigit()
    return str(integer(name, int(value) if is_digits else value))


def _folder(name: str, value: Any) -> str:
    """NVRTC would drop a space at its end."""
    path = text(name, value)
    return path + "/" if path[-1:].isspace() else path


def _switch(flag: str) -> _Spelling:
    return lambda name, value: [flag] if switch(name, value) else []


def _boolean(flag: str, off: str = "false", on: str = "true") -> _Spelling:
    return lambda name, value: [f"{flag}={on if switch(name, value) else off}"]


def _one(prefix: str, read: _Reader = text) -> _Spelling:
    return lambda name, value: [prefix + read(name, value)]


def _each(prefix: str, read: _Reader = text) -> _Spelling:
    return lambda name, value: [prefix + read(name, item) for item in items(name, value)]


def _chosen_by_target(name: str, value: object) -> list[str]:
    return []


def _macro(name: str, macro: Any) -> str:
    if isinstance(macro, (str, bytes)):
        return text(name, macro)
    if not (isinstance(macro, tuple) and len(macro) == 2 and isinstance(macro[0], (str, bytes))):
        refuse(f"{name} takes names and (name, value) pairs, not {macro!r:.80}")
    key, value = text(name, macro[0]), macro[1]
    if "=" in key:
        refuse(f"{name} has the pair {macro!r:.80}, whose name holds a value; give several macros in a list")
    if value is None:
        return key
    if _values.is_text(value):
        return f"{key}={text(name, value)}"
    if _values.is_float(value) and abs(value) < float("inf"):
        return f"{key}={float(value)!r}"
    if not hasattr(value, "__index__") or _values.is_float(value):
        refuse(f"{name} gives {key} the value {value!r:.80}, which is neither a text nor a finite number")
    return f"{key}={integer(name, value, -(2**127), 2**128)}"


def _macros(name: str, given: Any) -> list[str]:
    if isinstance(given, Mapping):
        given = list(given.items())
    elif isinstance(given, tuple) and len(given) == 2 and not any(isinstance(part, tuple) for part in given):
        given = [given]
    return _each("--define-macro=", _macro)(name, given)


def _bundled_headers(name: str, value: object) -> list[str]:
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return _switch(f"--use-bundled-headers={cache}/cupric/nvrtc-headers")(name, value)


def _option(nvrtc: _Spelling, nvvm: _Spelling | None = None) -> Any:
    """NVVM refuses what it has no spelling for."""
    return field(default=None, metadata={"nvrtc": nvrtc, "nvvm": nvvm})


def _arithmetic(nvrtc: str, nvvm: str) -> Any:
    return _option(_boolean(nvrtc), _boolean(nvvm, "0", "1"))


def _link_option(spelling: _Spelling) -> Any:
    return field(default=None, metadata={"nvjitlink": spelling})


def _label(name: str, value: object) -> str | None:
    if not isinstance(value, str | None):
        refuse_type(name, "a str", value)
    return None if value is None else _values.checked_text(name, value)


def _name(given: object, default: str) -> str:
    name = _label("name", given)
    return default if name is None else name


def _flags(options: Any, tool: str) -> list[str]:
    flags, refused = [], []
    for option in fields(options):
        if tool in option.metadata and (value := getattr(options, option.name)) is not None:
            if spelling := option.metadata[tool]:
                flags += spelling(option.name, value)
            elif switch(option.name, value) if option.type == bool | None else value is not False:
                refused.append(option.name)
    if refused:
        raise CUDAError(f"these options are not supported by NVVM: {', '.join(refused)}")
    return flags


def _warn_ignored(names: list[str], where: str) -> None:
    """NVIDIA's package takes these options too, so they cannot be refused."""
    if names:
        verb = "is" if len(names) == 1 else "are"
        warn(f"{', '.join(names)} {verb} ignored {where}")


def _arch(given: str | None) -> str:
    arch = _label("arch", given)
    return f"sm_{Device().arch}" if arch is None else arch


@dataclass
class LinkerOptions:
    """nvJitLink's options. None leaves its default; for `arch` it means the current device's."""

    name: str | None = "<default linker>"
    arch: str | None = None
    max_register_count: int | None = _link_option(_one("-maxrregcount=", _number))
    time: bool | None = _link_option(_switch("-time"))
    verbose: bool | None = _link_option(_switch("-verbose"))
    link_time_optimization: bool | None = _link_option(_switch("-lto"))
    ptx: bool | None = _link_option(_switch("-ptx"))
    optimization_level: int | None = _link_option(_one("-O", _number))
    debug: bool | None = _link_option(_switch("-g"))
    lineinfo: bool | None = _link_option(_switch("-lineinfo"))
    ftz: bool | None = _link_option(_boolean("-ftz", "0", "1"))
    prec_div: bool | None = _link_option(_boolean("-prec-div", "0", "1"))
    prec_sqrt: bool | None = _link_option(_boolean("-prec-sqrt", "0", "1"))
    fma: bool | None = _link_option(_boolean("-fma", "0", "1"))
    kernels_used: _Texts | None = _link_option(_each("-kernels-used="))
    variables_used: _Texts | None = _link_option(_each("-variables-used="))
    optimize_unused_variables: bool | None = _link_option(_switch("-optimize-unused-variables"))
    ptxas_options: _Texts | None = _link_option(_each("-Xptxas="))
    split_compile: int | None = _link_option(_one("-split-compile=", _thread_count))
    split_compile_extended: int | None = _link_option(_one("-split-compile-extended=", _thread_count))
    no_cache: bool | None = _link_option(_switch("-no-cache"))
    numba_debug: bool | None = None  # no linker has it
    incremental: bool | None = _link_option(_switch("-r"))

    def __post_init__(self) -> None:
        if self.numba_debug is not None:
            warn("numba_debug is ignored by the linker", DeprecationWarning)

    def _flags(self) -> list[str]:
        # NVIDIA reports that nvJitLink's cache is faulty for such a link before release 13.6.
        must_not_cache = self.incremental and self.link_time_optimization and not self.no_cache
        return _flags(self, "nvjitlink") + (["-no-cache"] if must_not_cache else [])

    def _ignored(self) -> list[str]:
        """PTX and cubins have their arithmetic already."""
        names = () if self.link_time_optimization else ("ftz", "prec_div", "prec_sqrt")
        return [name for name in names if getattr(self, name) is not None]

    def as_bytes(self, backend: str = "nvjitlink") -> list[bytes]:
        """The flags, for calling nvJitLink directly."""
        if str(backend).lower() != "nvjitlink":
            raise ValueError(f"Unknown backend {backend!r}; it must be 'nvjitlink'")
        return list(map(os.fsencode, [f"-arch={_arch(self.arch)}", *self._flags()]))


class LinkerSettings(NamedTuple):
    name: str
    arch: str | None
    flags: list[bytes]


def linker_settings(given: object) -> LinkerSettings:
    options = options_of(LinkerOptions, given)
    flags = list(map(os.fsencode, options._flags()))
    _warn_ignored(options._ignored(), "without link_time_optimization")
    _warn_ignored(["numba_debug"] if options.numba_debug else [], "by the linker")
    return LinkerSettings(_name(options.name, "<default linker>"), _label("arch", options.arch), flags)


@dataclass
class ProgramOptions:
    """A compiler's options. None leaves its default; for `arch` it means the current device's.

    A PTX program takes those that LinkerOptions has too, and warns of the rest.
    """

    name: str | None = "default_program"
    arch: str | None = None
    relocatable_device_code: bool | None = _option(_boolean("--relocatable-device-code"))
    extensible_whole_program: bool | None = _option(_switch("--extensible-whole-program"))
    debug: bool | None = _option(_switch("--device-debug"), _switch("-g"))
    lineinfo: bool | None = _option(_switch("--generate-line-info"))
    device_code_optimize: bool | None = _option(_switch("--dopt=on"), _boolean("-opt", "0", "3"))
    ptxas_options: _Texts | None = _option(_each("--ptxas-options="))
    max_register_count: int | None = _option(_one("--maxrregcount=", _number))
    ftz: bool | None = _arithmetic("--ftz", "-ftz")
    prec_sqrt: bool | None = _arithmetic("--prec-sqrt", "-prec-sqrt")
    prec_div: bool | None = _arithmetic("--prec-div", "-prec-div")
    fma: bool | None = _arithmetic("--fmad", "-fma")
    use_fast_math: bool | None = _option(_switch("--use_fast_math"))
    extra_device_vectorization: bool | None = _option(_switch("--extra-device-vectorization"))
    link_time_optimization: bool | None = _option(_switch("--dlink-time-opt"), _chosen_by_target)
    gen_opt_lto: bool | None = _option(_switch("--gen-opt-lto"))
    define_macro: _Macro | Collection[_Macro] | Mapping[str, _MacroValue] | None = _option(_macros)
    undefine_macro: _Texts | None = _option(_each("--undefine-macro="))
    include_path: _Path | Collection[_Path] | None = _option(_each("--include-path=", _folder))
    use_bundled_headers: bool | None = _option(_bundled_headers)
    pre_include: _Path | Collection[_Path] | None = _option(_each("--pre-include="))
    no_source_include: bool | None = _option(_switch("--no-source-include"))
    std: str | None = _option(_one("--std="))
    builtin_move_forward: bool | None = _option(_boolean("--builtin-move-forward"))
    builtin_initializer_list: bool | None = _option(_boolean("--builtin-initializer-list"))
    disable_warnings: bool | None = _option(_switch("--disable-warnings"))
    restrict: bool | None = _option(_switch("--restrict"))
    device_as_default_execution_space: bool | None = _option(_switch("--device-as-default-execution-space"))
    device_int128: bool | None = _option(_switch("--device-int128"))
    optimization_info: str | None = _option(_each("--optimization-info="))
    no_display_error_number: bool | None = _option(_switch("--no-display-error-number"))
    diag_error: int | Collection[int] | None = _option(_each("--diag-error=", _number))
    diag_suppress: int | Collection[int] | None = _option(_each("--diag-suppress=", _number))
    diag_warn: int | Collection[int] | None = _option(_each("--diag-warn=", _number))
    brief_diagnostics: bool | None = _option(_boolean("--brief-diagnostics"))
    time: _Path | None = _option(_one("--time="))
    split_compile: int | None = _option(_one("--split-compile=", _number))
    fdevice_syntax_only: bool | None = _option(_switch("--fdevice-syntax-only"))
    minimal: bool | None = _option(_switch("--minimal"))
    no_cache: bool | None = _option(_switch("--no-cache"))
    fdevice_time_trace: _Path | None = _option(_one("--fdevice-time-trace="))
    device_float128: bool | None = _option(_switch("--device-float128"))
    frandom_seed: str | None = _option(_one("--frandom-seed=", _number))
    ofast_compile: str | None = _option(_one("--Ofast-compile=", _number))
    pch: bool | None = _option(_switch("--pch"))
    create_pch: _Path | None = _option(_one("--create-pch="))
    use_pch: _Path | None = _option(_one("--use-pch="))
    pch_dir: _Path | None = _option(_one("--pch-dir="))
    pch_verbose: bool | None = _option(_boolean("--pch-verbose"))
    pch_messages: bool | None = _option(_boolean("--pch-messages"))
    instantiate_templates_in_pch: bool | None = _option(_boolean("--instantiate-templates-in-pch"))
    extra_sources: Sequence[tuple[str, str | bytes | bytearray]] | None = None
    use_libdevice: bool | None = None
    numba_debug: bool | None = _option(_switch("--numba-debug"), _switch("-numba-debug"))

    def __post_init__(self) -> None:
        self._extra_sources()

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

    def _for_linker(self) -> tuple[LinkerOptions, list[str]]:
        """Also gives the names of the options that have no effect there."""
        # The linker's `time` is a switch, and not a file.
        shared = {each.name for each in fields(LinkerOptions)} - {"time", "numba_debug"}
        given = {
            f.name: getattr(self, f.name) for f in fields(ProgramOptions) if getattr(self, f.name) is not None
        }
        linking = LinkerOptions(**{name: value for name, value in given.items() if name in shared})
        # These values ask for what happens anyway.
        usual = {name for name, value in given.items() if value is (name == "device_code_optimize")}
        ignored = [name for name in given if name not in {*shared, *usual, "extra_sources"}]
        return linking, ignored + linking._ignored()

    def _extra_sources(self) -> tuple[tuple[str, bytes], ...]:
        pairs = []
        for pair in items("extra_sources", self.extra_sources or ()):
            is_pair = isinstance(pair, (tuple, list)) and len(pair) == 2 and isinstance(pair[0], str)
            if not is_pair or not isinstance(source := pair[1], (str, bytes, bytearray)):
                refuse(f"extra_sources takes (name, source) pairs, not {pair!r:.80}")
            if not source:
                refuse(f"extra_sources has an empty source named {pair[0]!r:.80}")
            name = _values.checked_text("a name in extra_sources", pair[0])
            pairs.append((name, source.encode() if isinstance(source, str) else bytes(source)))
        return tuple(pairs)


class ProgramSettings(TypedDict, total=False):
    """The members of a cupric_program_options."""

    name: str
    arch: str | None
    flags: list[bytes]
    uses_libdevice: bool
    extra_sources: tuple[tuple[str, bytes], ...]


def program_settings(given: object, language: int) -> ProgramSettings:
    options = options_of(ProgramOptions, given)
    if language == LANGUAGE_PTX:
        linking, ignored = options._for_linker()
        flags = linking._flags()
        _warn_ignored(ignored, "for a PTX program")
    else:
        flags = _flags(options, "nvrtc" if language == LANGUAGE_CXX else "nvvm")
    if language == LANGUAGE_CXX and options.use_libdevice:
        _warn_ignored(["use_libdevice"], "by NVRTC, which always has it")
    if language == LANGUAGE_CXX and options.device_code_optimize == 0 and not options.debug:
        _warn_ignored(["device_code_optimize=False"], "by NVRTC without debug")
    return {
        "name": _name(options.name, "default_program"),
        "arch": _label("arch", options.arch),
        "flags": list(map(os.fsencode, flags)),
        "uses_libdevice": switch("use_libdevice", options.use_libdevice),
        "extra_sources": options._extra_sources(),
    }
