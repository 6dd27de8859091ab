"""The exceptions that only pathfinder raises. The extension has those that the bindings share."""


class StaticLibNotFoundError(RuntimeError):
    """No place has the static library; the message lists those tried."""


class BitcodeLibNotFoundError(RuntimeError):
    """No place has the bitcode library; the message lists those tried."""


class UnsupportedArchError(RuntimeError):
    """Concerns Windows, so Cupric never raises it. It is here for programs that catch it."""

    def __init__(self, platform_tag: str) -> None:
        super().__init__(platform_tag)
        self.platform_tag = platform_tag
