"""`cupric doctor`: what was found, what will be used, and how to mend what is wrong."""

import dataclasses
import json
from collections.abc import Iterator
from functools import partial

from cupric._doctor import packages
from cupric._doctor.finding import Check, Finding, isolated


def _examine(path: str | None, timeout: float) -> Iterator[Finding]:
    found: dict[str, Finding] = {}

    def run(topic: str, check: Check, remedy: str) -> list[Finding]:
        findings = isolated(topic, check, remedy, timeout)
        found.update((finding.topic, finding) for finding in findings)
        return findings

    yield from run("Cupric", packages.installation, packages.REINSTALL)
    if found["Cupric"].status == "fault":
        return
    from cupric._doctor import devices, files, libraries  # these need the extension

    yield from run(
        "cuda.*", packages.cuda_names, "Repair or uninstall the packages whose names start with cuda."
    )
    yield from run("driver", devices.driver_and_devices, devices.DRIVER_REMEDY)
    for library in libraries.LIBRARIES:
        yield from run(library.topic, library.check, library.remedy())
    yield from run("libcufile", files.library, files.LIBRARY_REMEDY)
    yield from libraries.versions(found)

    ordinals = [finding.facts["ordinal"] for finding in found.values() if "ordinal" in finding.facts]
    if found["NVRTC"].status == "fault":
        yield Finding("kernel", "skipped", "it needs NVRTC")
    elif not ordinals:
        yield from run("kernel", devices.kernel_on_cpu_device, devices.KERNEL_REMEDY)
    else:
        for ordinal in ordinals:
            yield from run("kernel", partial(devices.kernel, ordinal), devices.KERNEL_REMEDY)

    if path is not None and found["libcufile"].status == "fault":
        yield Finding("read", "skipped", "it needs libcufile")
    elif path is not None:
        yield from run("read", partial(files.read_test, path, bool(ordinals)), files.READ_REMEDY)


def _show(finding: Finding) -> None:
    head = f"{finding.status:8}{finding.topic:11}"
    lines = finding.summary.splitlines() + ([f"remedy: {finding.remedy}"] if finding.remedy else [])
    text = head + f"\n{'':{len(head)}}".join(lines)
    print(text.encode(errors="backslashreplace").decode(), flush=True)  # a path need not be UTF-8


def _count(findings: list[Finding], status: str) -> str:
    count = sum(finding.status == status for finding in findings)
    return f"{count or 'no'} {status}{'' if count == 1 else 's'}"


def report(path: str | None, as_json: bool, timeout: float) -> bool:
    """Prints the report, and says whether it is free of faults."""
    findings = []
    for finding in _examine(path, timeout):
        findings.append(finding)
        if not as_json:
            _show(finding)
    is_well = all(finding.status != "fault" for finding in findings)
    if as_json:
        print(json.dumps({"ok": is_well, "findings": list(map(dataclasses.asdict, findings))}, indent=2))
    else:
        print(f"\n{_count(findings, 'fault')}, {_count(findings, 'warning')}")
    return is_well
