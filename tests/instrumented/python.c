/* Python, linked to a sanitizer's runtime. Preloading that instead would also reach compilers and shells. */
#include <Python.h>

int main(int count, char **arguments) {
    /* Python's own allocator would hide its objects from the sanitizer. */
    setenv("PYTHONMALLOC", "malloc", 1);
    return Py_BytesMain(count, arguments);
}
