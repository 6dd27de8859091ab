/* Python, linked to a sanitizer's runtime. Preloading that instead would also reach compilers and shells. */
#include <Python.h>

#include <sanitizer/lsan_interface.h>

#pragma weak __lsan_disable
#pragma weak __lsan_enable

/* call(function, argument): whatever it allocates may leak. */
static PyObject *call(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *function, *argument;
    if (!PyArg_ParseTuple(arguments, "OO", &function, &argument))
        return NULL;
    if (__lsan_disable)
        __lsan_disable();
    PyObject *result = PyObject_CallOneArg(function, argument);
    if (__lsan_enable)
        __lsan_enable();
    return result;
}

static PyObject *make_module(void) {
    static PyMethodDef methods[] = {{"call", call, METH_VARARGS, NULL}, {0}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "_may_leak", .m_methods = methods};
    return PyModuleDef_Init(&module);
}

int main(int count, char **arguments) {
    /* Python's own allocator would hide its objects from the sanitizer. */
    setenv("PYTHONMALLOC", "malloc", 1);
    PyImport_AppendInittab("_may_leak", make_module);
    return Py_BytesMain(count, arguments);
}
