"""cuda.bindings.utils."""

import pytest
from cuda.bindings import driver, runtime, utils

from tests.support import build_library, output_of, python, run

pytestmark = pytest.mark.compiles


def test_native_handle():
    assert (
        utils.get_cuda_native_handle(driver.CUstream(5))
        == utils.get_cuda_native_handle(obj=runtime.cudaArray_t(5))
        == 5
    )
    for other in (5, driver.CUdeviceptr(5), driver.CUuuid()):
        with pytest.raises(TypeError, match="Unknown type"):
            utils.get_cuda_native_handle(other)


def test_ptx_versions():
    assert utils.get_ptx_ver("// .versions\n.version \t8.10\n.target sm_90") == "8.10"
    assert utils.get_minimal_required_cuda_ver_from_ptx_ver("8.6") == 12070
    with pytest.raises(ValueError, match=r"No \.version"):
        utils.get_ptx_ver(".version 8.")
    with pytest.raises(ValueError, match=r"8\.10"):
        utils.get_minimal_required_cuda_ver_from_ptx_ver("8.10")


def test_nvvm_options():
    assert utils.check_nvvm_compiler_options(["-arch=compute_90", "-opt=0"]) is True
    assert utils.check_nvvm_compiler_options(["-nonsense"]) is False
    code = python("from cupric.bindings import utils; print(utils.check_nvvm_compiler_options(['-opt=0']))")
    assert output_of(code, CUPRIC_NVVM_LIBRARY="/absent.so") == "False"


@pytest.mark.parametrize(
    ("version", "quiet", "warnings"), [(12080, None, 1), (12080, "1", 0), (13000, None, 0)]
)
def test_warning_about_an_older_driver(tmp_path, version, quiet, warnings):
    source = f"""
        static int get(int *version) {{ *version = {version}; return 0; }}
        int cuGetProcAddress_v2(const char *name, void **f) {{ *f = get; return 0; }}"""
    code = """
        import warnings
        from cupric.bindings.utils import warn_if_cuda_major_version_mismatch as check
        warnings.simplefilter("always")
        check(), check()
    """
    library = build_library(tmp_path / "libcuda.so.1", source)
    done = run(
        python(code),
        CUPRIC_DEVICE="gpu",
        CUPRIC_DRIVER_LIBRARY=library,
        CUDA_PYTHON_DISABLE_MAJOR_VERSION_WARNING=quiet,
    )
    assert (done.returncode, done.stderr.count("supports only CUDA 12")) == (0, warnings)
