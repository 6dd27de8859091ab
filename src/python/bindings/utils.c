/* cuda.bindings.utils. */
#include "python/bindings/convert.h"

#include "base/util.h"
#include "loader/calls.h"

#include <ctype.h>

/// def get_cuda_native_handle(obj: _types.Handle) -> int:
///     "The address that a handle holds."
static PyObject *get_native_handle(PyObject *module UNUSED, PyObject *obj) {
    const cdata *handle = as_cdata(obj);
    if (!handle || handle->type->kind != TYPE_HANDLE)
        return PyErr_Format(PyExc_TypeError, "Unknown type: %R", Py_TYPE(obj));
    return load_integer(handle->type, handle->data);
}

/// def get_ptx_ver(ptx: str | bytes) -> str:
///     "The number in the text's .version directive, such as '8.8'."
static PyObject *get_ptx_version(PyObject *module UNUSED, PyObject *ptx) {
    static const char directive[] = ".version", digits[] = "0123456789";
    const char *text;
    Py_ssize_t length;
    if (!PyArg_Parse(ptx, "s#:get_ptx_ver", &text, &length))
        return NULL;
    for (const char *at = text; (at = strstr(at, directive));) {
        at += strlen(directive);
        const char *number = at + strspn(at, " \t\r\n");
        size_t major = strspn(number, digits);
        if (number > at && major && number[major] == '.' && isdigit((unsigned char)number[major + 1]))
            return PyUnicode_FromStringAndSize(number,
                                               (Py_ssize_t)(major + 1 + strspn(number + major + 1, digits)));
    }
    return PyErr_Format(PyExc_ValueError, "No .version directive found in the PTX");
}

#define RELEASE(ptx, cuda) {ptx, cuda},
static const struct {
    char ptx[8];
    int cuda;
} releases[] = {DRIVER_PTX_VERSIONS(RELEASE)};
#undef RELEASE

/// def get_minimal_required_cuda_ver_from_ptx_ver(ptx_version: str) -> int:
///     "The oldest driver that loads this version of PTX, as cuDriverGetVersion numbers it."
static PyObject *get_required_cuda(PyObject *module UNUSED, PyObject *ptx_version) {
    const char *version;
    if (!PyArg_Parse(ptx_version, "s", &version))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(releases); i++)
        if (strcmp(releases[i].ptx, version) == 0)
            return PyLong_FromLong(releases[i].cuda);
    return PyErr_Format(PyExc_ValueError, "Unknown or unsupported PTX ISA version: %s", version);
}

/* NVVM has no call that checks options, so this compiles an empty module with them. */
static bool nvvm_accepts(int count, const char **options) {
    const symbol_id symbols[] = {SYMBOL_nvvmIRVersion, SYMBOL_nvvmCreateProgram,
                                 SYMBOL_nvvmAddModuleToProgram, SYMBOL_nvvmCompileProgram,
                                 SYMBOL_nvvmDestroyProgram};
    enum { VERSION, CREATE, ADD, COMPILE, DESTROY };
    any_function functions[COUNT_OF(symbols)];
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        if (cupric__resolve(symbols[i], &functions[i]) != CUPRIC_OK)
            return false;
    int version[4];
    nvvmProgram program;
    if (((PFN_nvvmIRVersion)functions[VERSION])(&version[0], &version[1], &version[2], &version[3]) ||
        ((PFN_nvvmCreateProgram)functions[CREATE])(&program))
        return false;
    char text[512];
    int length = snprintf(text, sizeof text,
                          "target triple = \"nvptx64-nvidia-cuda\"\n"
                          "target datalayout = \"e-i64:64-i128:128-v16:16-v32:32-n16:32:64\"\n"
                          "!nvvmir.version = !{!0}\n!0 = !{i32 %d, i32 %d, i32 %d, i32 %d}\n",
                          version[0], version[1], version[2], version[3]);
    bool accepts = !((PFN_nvvmAddModuleToProgram)functions[ADD])(program, text, (size_t)length, "empty") &&
                   !((PFN_nvvmCompileProgram)functions[COMPILE])(program, count, options);
    ((PFN_nvvmDestroyProgram)functions[DESTROY])(&program);
    return accepts;
}

/// def check_nvvm_compiler_options(options: _types._Items[str] | None) -> bool:
///     "Whether NVVM is there and accepts these options."
static PyObject *check_nvvm_options(PyObject *module, PyObject *options) {
    static const api_type text = {.kind = TYPE_TEXT, .size = sizeof(char *), .alignment = sizeof(char *)};
    const place where = {"check_nvvm_compiler_options", "options", PLACE_ARGUMENT, -1};
    PyObject *result = NULL;
    keepalive keep;
    keepalive_init(&keep, PyModule_GetState(module), false);
    PyObject *items = convert_to_tuple(&keep, options, &where);
    void *texts = NULL;
    if (items)
        texts = keepalive_allocate_array(&keep, (size_t)PyTuple_GET_SIZE(items), &text);
    if (texts && convert_items(&keep, &text, items, texts, &where) == 0) {
        int count = (int)PyTuple_GET_SIZE(items);
        bool accepts;
        WITHOUT_GIL(accepts = nvvm_accepts(count, texts));
        result = PyBool_FromLong(accepts);
    }
    keepalive_release(&keep);
    return result;
}

/// def warn_if_cuda_major_version_mismatch() -> None:
///     "Warns, once, if the driver is of an earlier major release."
static PyObject *warn_if_driver_is_older(PyObject *module) {
    static atomic_bool has_checked;
    const char *quiet = getenv("CUDA_PYTHON_DISABLE_MAJOR_VERSION_WARNING");
    if (atomic_exchange(&has_checked, true) || (quiet && *quiet))
        Py_RETURN_NONE;
    int version;
    cupric_status status;
    WITHOUT_GIL(status = call_cuDriverGetVersion(&version));
    if (status != CUPRIC_OK)
        return raise_status(PyModule_GetState(module), status);
    if (version / 1000 < CUDA_VERSION / 1000 &&
        PyErr_WarnFormat(PyExc_UserWarning, 1,
                         "these bindings describe CUDA %d, but the driver supports only CUDA %d",
                         CUDA_VERSION / 1000, version / 1000))
        return NULL;
    Py_RETURN_NONE;
}

#include "generated/python/bindings/utils.h"

PyMethodDef utils_functions[] = {DECLARED_FUNCTIONS};
