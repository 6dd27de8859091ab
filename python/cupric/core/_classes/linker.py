from __future__ import annotations

from cupric import _native as c
from cupric.core._classes import Closable
from cupric.core._classes.object_code import ObjectCode, code_kind

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cupric._native import _Fields
    from cupric.core._compiler_options import LinkerOptions
    from cupric.core.typing import CompilerBackendType


class Linker(c.Linker, Closable):
    """Links code of any kind into one."""

    __module__ = "cupric.core"
    __slots__ = ("_logs", "_name", "_symbols")

    def __init__(self, *object_codes: ObjectCode, options: LinkerOptions | _Fields | None = None) -> None:
        if not object_codes:
            raise ValueError("a Linker needs at least one ObjectCode")
        name, arch, flags = "<default linker>", None, list[bytes]()
        if options is not None:
            from cupric.core._compiler_options import linker_settings

            name, arch, flags = linker_settings(options)
        try:
            c.linker_create(self, arch=arch, flags=flags)
        except ValueError as error:
            # The core refuses an architecture for which nvJitLink would end the process. NVIDIA's package
            # raises nvJitLink's error for a wrong one.
            from cupric.core._errors import ArchitectureError

            raise ArchitectureError(str(error)) from None
        self._name = name
        self._logs = {c.LOG_INFO: "", c.LOG_ERRORS: ""}
        self._symbols: dict[str | bytes, bytes] = {}
        for code in object_codes:
            if not isinstance(code, ObjectCode):
                raise TypeError(f"each input must be an ObjectCode, not {type(code).__name__}")
            c.linker_add(self, code)
            self._symbols |= code._symbols

    @classmethod
    def which_backend(cls) -> CompilerBackendType:
        """Always nvJitLink."""
        from cupric.core.typing import CompilerBackendType

        return CompilerBackendType.NVJITLINK

    def link(self, target_type: str) -> ObjectCode:
        """Code of type 'cubin' or 'ptx'. Errors raise with the log."""
        code = ObjectCode._empty(self._name, self._symbols)
        c.linker_link(self, code_kind(target_type, "target_type"), code)
        return code

    def _log(self, kind: int) -> str:
        if (text := c.linker_log(self, kind)) is not None:
            self._logs[kind] = text
        return self._logs[kind]

    def get_info_log(self) -> str:
        """The linker's remarks, also after closing."""
        return self._log(c.LOG_INFO)

    def get_error_log(self) -> str:
        """The linker's errors, also after closing."""
        return self._log(c.LOG_ERRORS)

    def close(self) -> None:
        """Gives the linker up, and keeps its logs."""
        for kind in self._logs:
            self._log(kind)
        c.close(self)

    @property
    def handle(self) -> int:
        """nvJitLink's handle; 0 once closed."""
        return c.linker_handle(self)
