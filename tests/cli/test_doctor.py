"""`cupric doctor`, on this machine and on broken ones that stand-ins imitate."""

import json
import os
import shutil
import sys
from pathlib import Path

import cupric
import pytest
from cuda.bindings import nvrtc

from tests.support import CUPRIC, build_library, hide_libraries, ok, output_of, run

pytestmark = pytest.mark.slow_under_asan

PACKAGE = Path(cupric.__file__).resolve().parent
NVRTC = ok(nvrtc.nvrtcVersion())

# The CPU device, passed off as NVIDIA's driver.
DRIVER = """
    #include <dlfcn.h>
    #include <signal.h>
    #include <stdio.h>
    #include <string.h>
    #include <unistd.h>
    typedef int lookup(const char *, void **, int, unsigned long, int *);
    static int real(const char *name, void **f, int version, unsigned long flags, int *found) {
        lookup *find = dlsym(dlopen(CPU, RTLD_NOW), "cupric_cpu_get_proc_address");
        return find(name, f, version, flags, found);
    }
    static int init(unsigned flags) {
        int (*start)(unsigned), found;
        puts("noise"), fflush(stdout);
        real("cuInit", (void **)&start, 2000, 0, &found);
        return INIT;
    }
    static int get_version(int *version) { return *version = VERSION, 0; }
    int cuGetProcAddress_v2(const char *name, void **f, int version, unsigned long flags, int *found) {
        int status = real(name, f, version, flags, found);
        if (!strcmp(name, "cuInit")) *f = init;
        if (!strcmp(name, "cuDriverGetVersion")) *f = get_version;
        return status;
    }
"""
COMPILER = """
    int nvrtcVersion(int *major, int *minor) { return *major = 13, *minor = MINOR, 0; }
    int nvrtcGetNumSupportedArchs(int *count) { return *count = 1, 0; }
    int nvrtcGetSupportedArchs(int *archs) { return *archs = ARCH, 0; }
"""


def fake_driver(folder, version=13000, init="start(0)"):
    flags = f'-DCPU="{PACKAGE}/lib/libcupric_cpu.so.0"', f"-DVERSION={version}", f"-DINIT={init}", "-ldl"
    library = build_library(folder / "libcuda.so.1", DRIVER, *flags)
    return {"CUPRIC_DEVICE": "gpu", "CUPRIC_DRIVER_LIBRARY": library}


def fake_nvrtc(folder, minor=0, arch=90):
    library = build_library(folder / "libnvrtc.so.13", COMPILER, f"-DMINOR={minor}", f"-DARCH={arch}")
    return {"CUPRIC_NVRTC_LIBRARY": library}


def fake_packages(site, *parts):
    for part in parts:
        (site / "cuda" / part).mkdir(parents=True)
        (site / "cuda" / part / "__init__.py").touch()
        (site / f"cuda_{part}-9.8.7.dist-info").mkdir()
    return site


def doctor(*arguments, command=CUPRIC, **variables):
    """The first finding of each topic. Checks what must hold for every report."""
    done = run([*command, "doctor", "--json", *arguments], **variables)
    assert "Traceback" not in done.stderr
    report = json.loads(done.stdout)
    findings = report["findings"]
    assert report["ok"] == all(each["status"] != "fault" for each in findings) == (done.returncode == 0)
    assert all(bool(each["remedy"]) == (each["status"] in ("fault", "warning")) for each in findings)
    return {each["topic"]: each for each in reversed(findings)}


def says(finding, status, summary, remedy=""):
    assert finding["status"] == status, finding
    assert summary in finding["summary"]
    assert remedy in (finding["remedy"] or "")


def test_this_machine(device, tmp_path):
    (tmp_path / "data").write_bytes(os.urandom(100_003))
    found = doctor(tmp_path / "data", command=[*CUPRIC, "run", *CUPRIC], CUPRIC_CUFILE="builtin")
    assert [topic for topic, each in found.items() if each["status"] == "fault"] == []
    assert found["Cupric"]["facts"]["path"] == str(PACKAGE)
    assert set(found["cuda.*"]["facts"]["providers"].values()) == {"cupric"}
    assert (found["driver"]["facts"]["origin"] == "Cupric") == (os.environ["CUPRIC_DEVICE"] == "cpu")
    assert found["device 0"]["facts"]["name"] == device.name == found["kernel"]["facts"]["device"]
    assert found["NVRTC"]["facts"]["version"] == "{}.{}".format(*NVRTC)
    assert os.path.realpath(found["NVRTC"]["facts"]["path"]) in Path("/proc/self/maps").read_text()
    for topic in ("driver", "cudart", "nvJitLink", "nvFatbin", "NVVM"):
        name = "libcupric_cpu" if found[topic]["facts"]["origin"] == "Cupric" else f"lib{topic}"
        assert name.replace("driver", "cuda").lower() in found[topic]["facts"]["path"].lower()
    assert found["libcufile"]["facts"]["path"] == output_of([*CUPRIC, "path", "cufile"])
    says(found["read"], "ok", f"100003 cached bytes from {tmp_path}/data into device memory")


def test_text_report():
    odd = os.fsdecode(b"/absent \xff")
    done = run([*CUPRIC, "doctor", odd], CUPRIC_DEVICE="cpu")
    assert done.returncode == 1
    assert "ok      kernel     compiled, launched and checked on Cupric CPU device\n" in done.stdout
    assert (
        "fault   read       /absent \\udcff: No such file or directory\n"
        "                   remedy: Name a file that you may read, or a folder in which you may write.\n\n"
        "1 fault, "
    ) in done.stdout


def test_no_driver(tmp_path):
    hidden = hide_libraries(tmp_path, "libcuda.")
    (folder := tmp_path / "empty").mkdir()
    found = doctor(folder, CUPRIC_DEVICE=None, LD_PRELOAD=hidden, CUPRIC_CUFILE="builtin")
    says(found["driver"], "fault", "cannot load NVIDIA's driver: tried libcuda.so.1", "CUPRIC_DEVICE=cpu")
    says(found["kernel"], "ok", "on Cupric CPU device, which CUPRIC_DEVICE=cpu")
    says(found["read"], "ok", "into host memory")
    assert list(folder.iterdir()) == []
    says(doctor(CUPRIC_DEVICE="auto", LD_PRELOAD=hidden)["driver"], "warning", "no GPU is usable")


def test_no_nvrtc(tmp_path):
    found = doctor(LD_PRELOAD=hide_libraries(tmp_path, "libnvrtc"))
    says(found["NVRTC"], "fault", "cannot load NVRTC: tried ", "pip install 'nvidia-cuda-nvrtc==13.*'")
    says(found["kernel"], "skipped", "NVRTC")
    says(found["device 0"], "ok", "sm_")


def test_a_library_that_few_need_is_only_a_warning():
    found = doctor(CUPRIC_NVVM_LIBRARY="/absent.so")
    says(found["NVVM"], "warning", "CUPRIC_NVVM_LIBRARY is set", "Correct that variable")


@pytest.mark.parametrize(
    ("code", "visible", "name", "remedy"),
    [
        (100, None, "NO_DEVICE", "--gpus all"),
        (100, "", "NO_DEVICE", 'CUDA_VISIBLE_DEVICES is ""'),
        (803, "0", "SYSTEM_DRIVER_MISMATCH", "Reboot"),
        (3, None, "NOT_INITIALIZED", "install NVIDIA's driver again"),
    ],
)
def test_driver_that_does_not_start(code, visible, name, remedy, tmp_path):
    found = doctor(**fake_driver(tmp_path, init=code), CUDA_VISIBLE_DEVICES=visible)
    says(found["driver"], "ok", "for CUDA 13.0, from $CUPRIC_DRIVER_LIBRARY")
    says(found["devices"], "fault", f"CUDA_ERROR_{name}", remedy)


@pytest.mark.parametrize(
    ("init", "ending"), [("raise(SIGKILL)", "crashed: Killed"), ("pause()", "gave no answer in 3 s")]
)
def test_survives_the_driver(init, ending, tmp_path):
    done = run([*CUPRIC, "doctor", "--timeout=3"], **fake_driver(tmp_path, init=init))
    assert f"fault   driver     the check {ending}\n" in done.stdout
    assert "ok      NVRTC" in done.stdout
    assert "noise" not in done.stdout


def test_old_drivers(tmp_path):
    says(doctor(**fake_driver(tmp_path, 12020))["driver"], "fault", "for CUDA 12.2", "12.4 or later")
    found = doctor(**fake_driver(tmp_path, 12060))
    says(found["driver"], "ok", "for CUDA 12.6")
    says(found["versions"], "fault", "newer than the driver's CUDA 12.6", "nvidia-cuda-nvrtc-cu12==12.6.*")


def test_remedies_for_a_driver_of_cuda_12(tmp_path):
    driver = fake_driver(tmp_path, 12040)
    report = run([*CUPRIC, "doctor"], **driver).stdout
    for package in ("nvidia-cuda-nvrtc", "nvidia-nvjitlink", "nvidia-cuda-runtime"):
        assert f"run `pip install '{package}-cu12==12.4.*'`" in report
    found = doctor(**driver, LD_PRELOAD=hide_libraries(tmp_path, "libnv"))
    says(found["NVRTC"], "fault", "cannot load NVRTC", "pip install 'nvidia-cuda-nvrtc-cu12'")
    says(found["NVVM"], "warning", "cannot load NVVM", "pip install 'nvidia-cuda-nvcc-cu12'")


def test_nvrtc_newer_than_the_driver_or_the_linker(tmp_path):
    found = doctor(**fake_driver(tmp_path), **fake_nvrtc(tmp_path, minor=77))
    says(found["versions"], "warning", "loads its cubins but not its PTX", "nvidia-cuda-nvrtc==13.0.*")
    says(found["kernel"], "fault", "nvrtcCreateProgram is not in")
    found = doctor(CUPRIC_DEVICE="cpu", **fake_nvrtc(tmp_path, minor=77))
    says(found["versions"], "warning", "cannot link what NVRTC 13.77", "nvidia-nvjitlink==13.77.*")


@pytest.mark.parametrize(("arch", "remedy"), [(100, "nvrtc-cu12"), (80, "--upgrade")])
def test_nvrtc_that_lacks_the_device(arch, remedy, tmp_path):
    found = doctor(CUPRIC_DEVICE="cpu", **fake_nvrtc(tmp_path, arch=arch))
    says(found["versions"], "fault", "cannot compile for device 0, an sm_90", remedy)


def test_bad_variables():
    found = doctor("/", CUPRIC_DEVICE="tpu", CUPRIC_CUFILE="theirs")
    says(found["driver"], "fault", "it must be gpu, cpu or auto", "unset it")
    says(found["libcufile"], "fault", "it must be auto, builtin or vendor", "unset it")
    says(found["read"], "skipped", "libcufile")
    assert "is not a number above 0" in run([*CUPRIC, "doctor", "--timeout=nan"]).stderr


def test_bad_cufile_settings(tmp_path):
    (tmp_path / "cufile.json").write_text('{"properties": {"io_batchsize": 777}}')
    found = doctor(CUPRIC_CUFILE="builtin", CUFILE_ENV_PATH_JSON=tmp_path / "cufile.json")
    says(found["libcufile"], "fault", "io_batchsize must be from 1 to 256", "Correct or remove")


def test_nvidias_libcufile(tmp_path):
    source = """
        typedef struct { int err, cu_err; } result;
        result cuFileGetVersion(int *version) { *version = 1300; return (result){0}; }
        result cuFileDriverOpen(void) { return (result){0}; }"""
    library = build_library(tmp_path / "lib64/libcufile.so.0", source)
    variables = {"CUPRIC_CUFILE": "vendor", "LD_PRELOAD": hide_libraries(tmp_path, "libcufile")}
    says(doctor(**variables)["libcufile"], "fault", "cannot load libcufile", "unset CUPRIC_CUFILE")
    assert doctor(**variables, CUDA_PATH=tmp_path)["libcufile"]["facts"] == {
        "version": "1.30",
        "origin": "$CUDA_PATH or $CUDA_HOME",
        "path": str(library),
        "provider": "nvidia",
        "reason": "CUPRIC_CUFILE is vendor",
        "preloaded": False,
    }


def test_paths_that_cannot_be_read(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "empty").touch()
    says(doctor(tmp_path / "pipe", CUPRIC_DEVICE="cpu")["read"], "fault", "not a regular file")
    says(doctor(tmp_path / "empty", CUPRIC_DEVICE="cpu")["read"], "warning", "is empty")


def bare(*folders, hook):
    """The command, in an interpreter that sees only these folders and Cupric."""
    site = str(PACKAGE.parent)
    code = f"import runpy, site, sys; sys.path += {[*map(str, folders), site]}\n"
    code += f"site.addpackage({site!r}, 'cupric.pth', None)\n" if hook else ""
    return [sys.executable, "-I", "-S", "-c", code + "runpy.run_module('cupric', run_name='__main__')"]


def test_whose_cuda_names(tmp_path):
    def names(*folders, hook=True, active=None):
        return doctor(command=bare(*folders, hook=hook), CUPRIC_DEVICE="cpu", _CUPRIC_ACTIVE=active)["cuda.*"]

    says(names(), "ok", "Cupric's, because none of NVIDIA's packages is installed")
    says(names(hook=False), "warning", "start-up hook", "cupric run")
    one = fake_packages(tmp_path / "one", "pathfinder")
    says(names(one), "warning", "cuda.bindings and cuda.core cannot be", "pip uninstall cuda-pathfinder`")
    every = fake_packages(tmp_path / "every", "bindings", "core", "pathfinder")
    assert set(names(every)["facts"]["providers"].values()) == {"nvidia"}
    says(names(every, active="1"), "ok", "under `cupric run`, which hides cuda-bindings 9.8.7, cuda-core")


def test_extension_that_does_not_load(tmp_path):
    package = shutil.copytree(PACKAGE, tmp_path / "cupric")
    (package / "lib/libcupric.so.0").unlink()
    found = doctor(PYTHONPATH=tmp_path, LD_PRELOAD=None)
    says(found["Cupric"], "fault", "libcupric.so.0", "--force-reinstall")
