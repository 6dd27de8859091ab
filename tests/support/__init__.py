"""What the tests of every subject share: running commands, and building small libraries."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# What a child process needs on sys.path to import the tests' modules, as pyproject.toml gives it to pytest.
IMPORT_PATH = [str(ROOT), str(ROOT / "tools")]
CUPRIC = [sys.executable, "-m", "cupric"]
# A command that takes longer counts as hung.
TIMEOUT_SECONDS = 3600 + 2 * float(os.environ["DURATION"]) if "DURATION" in os.environ else 600

CUFILE_PROGRAM = """
    #include <cufile.h>
    #include <stdio.h>
    int main(void) {
        CUfileError_t closed = cuFileDriverClose();
        printf("%d %d %zu %s", IS_CUFILE_ERR(closed.err), IS_CUDA_ERR(closed), sizeof(CUfileStatsLevel3_t),
               CUFILE_ERRSTR(closed.err));
        return CU_FILE_CUDA_ERR(closed) != CUDA_SUCCESS;
    }
"""
CUFILE_OUTPUT = "1 0 5000 the cuFile driver is not open"


def run(command, *, cwd=None, input=None, **variables):
    """Runs a command with some variables set, or unset by None."""
    merged = {**os.environ, **variables}
    env = {name: str(value) for name, value in merged.items() if value is not None}
    return subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=env,
        input=input,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )


def output_of(command, **options):
    done = run(command, **options)
    assert done.returncode == 0, f"exit status {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout.strip()


def python(code):
    return [sys.executable, "-c", textwrap.dedent(code)]


def path_with(*folders):
    """A value for PYTHONPATH that has these folders first."""
    return os.pathsep.join(filter(None, [*map(str, folders), os.environ.get("PYTHONPATH")]))


def output_of_module(name, *arguments, **options):
    """Runs one of the tests' own modules as a script, in a new process."""
    command = [sys.executable, "-X", "faulthandler", "-m", name, *arguments]
    return output_of(command, PYTHONPATH=path_with(*IMPORT_PATH), **options)


def build_library(path, source, *flags):
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ["cc", "-shared", "-fPIC", f"-Wl,-soname,{path.name}", "-o", path, "-x", "c", "-", *flags]
    subprocess.run(command, input=source, text=True, check=True)
    return path


def build_object_and_archive(folder, fatbin):
    """Makes a.o and a.a, with the sections of `nvcc -dc`."""
    (folder / "a.c").write_text(f"""
        #define IN(name) __attribute__((section(name), aligned(8)))
        IN("__nv_relfatbin") const unsigned char code[] = {{{",".join(map(str, fatbin))}}};
        IN("__nv_module_id") const char id[] = "def _mine";
        IN(".nvFatBinSegment") struct {{ int magic, version; const void *code, *file; }} wrapper =
            {{0x466243b1, 1, code}};
    """)
    output_of(["sh", "-c", "cc -c a.c && ar rc a.a a.o"], cwd=folder)


def hide_libraries(folder, prefix):
    """A library to preload, under which dlopen finds no file outside `folder` whose name has `prefix`."""
    source = """
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <string.h>
        void *dlopen(const char *name, int flags) {
            void *(*real)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");
            int hidden = name && strstr(name, PREFIX) && !strstr(name, KEEP);
            return hidden ? (dlerror(), (void *)0) : real(name, flags);
        }"""
    return build_library(
        folder / "hide.so", source, f'-DPREFIX="{prefix}"', f'-DKEEP="{folder.name}"', "-ldl"
    )


def ok(result):
    """The output of a driver or NVRTC call that must succeed."""
    assert result[0] == 0, result[0]
    return result[1] if len(result) == 2 else result[1:]


def download(buffer, stream):
    from cuda.bindings import driver

    stream.sync()
    host = bytearray(buffer.size)
    ok(driver.cuMemcpyDtoH(host, buffer.handle, buffer.size))
    return bytes(host)
