/* Python, linked to a sanitizer's runtime. Preloading that instead would also reach compilers and shells.
 * Its module _leak_check serves foreign_leaks.py. */
#include <Python.h>

__attribute__((weak)) void __lsan_disable(void), __lsan_enable(void);

static int is_abandoned;

__attribute__((visibility("default"))) int __lsan_is_turned_off(void) {
    return is_abandoned;
}

#if PY_VERSION_HEX >= 0x030C0000
/* From 3.12 on, Python never frees an interned string. */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void) {
    return "leak:PyUnicode_New\nleak:resize_compact\n";
}
#endif

static PyObject *abandon(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    is_abandoned = 1;
    Py_RETURN_NONE;
}

static PyObject *call_unchecked(PyObject *Py_UNUSED(module), PyObject *function) {
    if (__lsan_disable)
        __lsan_disable();
    PyObject *result = PyObject_CallNoArgs(function);
    if (__lsan_enable)
        __lsan_enable();
    return result;
}

static PyObject *make_module(void) {
    static PyMethodDef methods[] = {
        {"abandon", abandon, METH_NOARGS, NULL}, {"call_unchecked", call_unchecked, METH_O, NULL}, {0}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "_leak_check", .m_methods = methods};
    return PyModuleDef_Init(&module);
}

int main(int count, char **arguments) {
    /* Python's own allocator would hide its objects from the sanitizer. */
    setenv("PYTHONMALLOC", "malloc", 1);
    /* With -S there is no foreign_leaks.py, and Python leaks as soon as it has imported `typing`. */
    for (int i = 1; i < count; i++)
        is_abandoned |= strcmp(arguments[i], "-S") == 0;
    PyImport_AppendInittab("_leak_check", make_module);
    return Py_BytesMain(count, arguments);
}
