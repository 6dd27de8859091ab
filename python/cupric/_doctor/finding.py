"""What a check reports, and running a check where it can do no harm."""

import multiprocessing
import os
import re
import signal
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any, Literal


@dataclass
class Finding:
    topic: str
    status: Literal["ok", "warning", "fault", "skipped"]
    summary: str
    remedy: str | None = None
    facts: dict[str, Any] = field(default_factory=dict)


Check = Callable[[], Iterable[Finding]]

VARIABLE_REMEDY = "Correct that variable, or unset it."


def fault_from(topic: str, error: Exception, remedy: str) -> Finding:
    """If the error's message ends with a remedy of its own, that replaces `remedy`."""
    cause, *own = re.split(r"\. (?=(?:Correct|Install|Run|Set) )", str(error), maxsplit=1)
    return Finding(topic, "fault", cause, own[0] if own else remedy)


def _serve(topic: str, check: Check, remedy: str, parent: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.dup2(2, 1)  # what a library prints must stay out of the report
    try:
        for finding in check():
            parent.send(finding)
    except Exception as error:
        parent.send(fault_from(topic, error, remedy))
    parent.send(None)


def isolated(topic: str, check: Check, remedy: str, timeout: float) -> list[Finding]:
    """Runs a check in a child, because a broken driver may crash or hang. `remedy` is shown if it does."""
    context = multiprocessing.get_context("fork")
    reader, writer = context.Pipe(duplex=False)
    child = context.Process(target=_serve, args=(topic, check, remedy, writer))
    child.start()
    writer.close()
    findings: list[Finding] = []
    try:
        while reader.poll(timeout):
            if not (finding := reader.recv()):
                return findings
            findings.append(finding)
        ending = f"gave no answer in {timeout:g} s"
    except EOFError:
        child.join()
        code = child.exitcode or 0
        ending = f"crashed: {signal.strsignal(-code)}" if code < 0 else f"exited with status {code}"
    finally:
        child.kill()
        reader.close()
    return [*findings, Finding(topic, "fault", f"the check {ending}", remedy)]
