from __future__ import annotations

from cupric import _native as c
from cupric.core._classes import Closable
from cupric.core._classes.object_code import ObjectCode, code_kind

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from _typeshed import SupportsWrite
    from cupric._native import _Fields
    from cupric._types import nvrtcProgram
    from cupric.core._compiler_options import ProgramOptions, ProgramSettings
    from cupric.core.typing import CompilerBackendType, PCHStatusType

_LANGUAGES = {b"c++": c.LANGUAGE_CXX, b"ptx": c.LANGUAGE_PTX, b"nvvm": c.LANGUAGE_NVVM}
_BACKENDS = {c.LANGUAGE_CXX: "NVRTC", c.LANGUAGE_PTX: "nvJitLink", c.LANGUAGE_NVVM: "NVVM"}
_PCH_STATUSES = {c.PCH_CREATED: "created", c.PCH_NOT_ATTEMPTED: "not_attempted", c.PCH_FAILED: "failed"}


class Program(c.Program, Closable):
    """Source, with code_type 'c++', 'ptx' or 'nvvm'."""

    __module__ = "cupric.core"
    __slots__ = ("_language", "_name")

    def __init__(
        self, code: str | bytes | bytearray, code_type: str, options: ProgramOptions | _Fields | None = None
    ) -> None:
        language = _LANGUAGES.get(c.check_text(code_type, "code_type").lower())
        if language is None:
            raise RuntimeError(f"Unsupported code_type {code_type!r}; it must be 'c++', 'ptx' or 'nvvm'")
        # Only C++ must be text. Bitcode has NULs anywhere, and the PTX that a compiler gives ends with one.
        source = c.check_text(code, "code") if language == c.LANGUAGE_CXX else code
        settings: ProgramSettings = {"name": "default_program"}
        if options is not None:
            from cupric.core._compiler_options import program_settings

            settings = program_settings(options, language)
        c.program_create(source, self, language=language, **settings)
        self._language, self._name = language, settings["name"]

    def compile(
        self,
        target_type: str,
        name_expressions: Iterable[str | bytes] | None = (),
        logs: SupportsWrite[str] | None = None,
        *,
        cache: None = None,
    ) -> ObjectCode:
        """Code of type 'cubin', 'ptx' or 'ltoir'. Warnings go to logs.write(); errors raise with the log."""
        kind = code_kind(target_type, "target_type")
        if cache is not None:
            raise NotImplementedError("Cupric has no program caches")
        if logs is not None and not hasattr(logs, "write"):
            raise TypeError("logs must have a write() method")
        if isinstance(name_expressions, str) and name_expressions:
            raise TypeError("name_expressions must be a list or tuple of strings, not one string")
        names = () if name_expressions is None else c.check_items(name_expressions, "name_expressions")
        if names and self._language != c.LANGUAGE_CXX:
            from cupric.core._values import warn

            warn("name_expressions is ignored, as the program is not C++")
            names = ()
        code = ObjectCode._empty(self._name, {})
        c.program_compile(self, kind, names, code)
        code._symbols = {name: c.code_symbol(code, name) for name in names}
        if logs is not None and (log := c.code_log(code)):
            logs.write(log)
        return code

    @property
    def backend(self) -> CompilerBackendType:
        from cupric.core.typing import CompilerBackendType

        return CompilerBackendType(_BACKENDS[self._language])

    @property
    def handle(self) -> nvrtcProgram | int:
        """The compiler's handle for the first compilation; null once closed."""
        address = c.program_handle(self)
        return c.make_handle("nvrtcProgram", address) if self._language == c.LANGUAGE_CXX else address

    @property
    def pch_status(self) -> PCHStatusType | None:
        from cupric.core.typing import PCHStatusType

        status = _PCH_STATUSES.get(c.program_pch_status(self))
        return PCHStatusType(status) if status else None

    def __repr__(self) -> str:
        return f"<Program backend='{_BACKENDS[self._language]}'>"
