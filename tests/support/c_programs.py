"""Collects each test_*.c as one test, which runs the program that tests/CMakeLists.txt has built from it."""

import os
import re
import signal

import pytest

from tests.support import ROOT, run


def built_programs(config):
    return config.rootpath / config.getoption("--build-dir") / "bin"


class CFile(pytest.File):
    def collect(self):
        declared = dict(re.findall(r"^// ([A-Z]+): (.*)$", self.path.read_text(), re.M))
        if unknown := declared.keys() - {"LINK", "SOURCES", "DEVICE", "MARKERS"}:
            raise self.CollectError(f"{self.path} declares {unknown}; see tests/CMakeLists.txt")
        folders = self.path.parent.resolve().relative_to(ROOT / "tests").parts
        name = "_".join([*folders, self.path.stem.removeprefix("test_")])
        program = CProgram.from_parent(self, name=name, device=declared.get("DEVICE"))
        program.add_marker("c")
        for marker in declared.get("MARKERS", "").split():
            program.add_marker(marker)
        yield program


class CProgram(pytest.Item):
    def __init__(self, *, device, **node):
        super().__init__(**node)
        self.device = device

    def runtest(self):
        folder = built_programs(self.config)
        done = run([folder / self.name], cwd=folder, CUPRIC_DEVICE=self.device or os.environ["CUPRIC_DEVICE"])
        status = done.returncode
        ending = f"exit status {status}" if status >= 0 else signal.strsignal(-status)
        assert status == 0, f"{self.name}: {ending}\n{done.stdout}{done.stderr}"

    def repr_failure(self, excinfo):
        """The program's output says where it failed. A Python traceback would add nothing."""
        if excinfo.errisinstance(AssertionError):
            return str(excinfo.value)
        return super().repr_failure(excinfo)

    def reportinfo(self):
        return self.path, 0, self.name
