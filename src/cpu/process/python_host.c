#include "cpu/process/python_host.h"

#include <dlfcn.h>
#include <signal.h>
#include <unistd.h>

/* X(result, name, parameters). Every object is a `void *` here. */
#define PYTHON_FUNCTIONS(X)                                                   \
    X(int, Py_IsInitialized, (void))                                          \
    X(void *, PyGILState_GetThisThreadState, (void))                          \
    X(int, PyGILState_Ensure, (void))                                         \
    X(void, PyGILState_Release, (int))                                        \
    X(void *, PyEval_GetFrame, (void))                                        \
    X(void *, PySys_GetObject, (const char *))                                \
    X(ssize_t, PyObject_Size, (void *))                                       \
    X(void *, PyMapping_GetItemString, (void *, const char *))                \
    X(void *, PyObject_GetAttrString, (void *, const char *))                 \
    X(void *, PyObject_CallMethod, (void *, const char *, const char *, ...)) \
    X(void, PyErr_Fetch, (void **, void **, void **))                         \
    X(void, PyErr_Restore, (void *, void *, void *))                          \
    X(void, Py_DecRef, (void *))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration. */
#define DECLARE(result, name, parameters) static result(*name) parameters;
PYTHON_FUNCTIONS(DECLARE)
DECLARE(int, Py_IsFinalizing, (void))

static bool is_present;

void python_host_configure(void) {
    if (!(*(void **)&Py_IsFinalizing = dlsym(RTLD_DEFAULT, "Py_IsFinalizing"))) /* before 3.13 */
        *(void **)&Py_IsFinalizing = dlsym(RTLD_DEFAULT, "_Py_IsFinalizing");
    is_present = Py_IsFinalizing;
#define FIND(result, name, parameters) \
    is_present = is_present && (*(void **)&(name) = dlsym(RTLD_DEFAULT, #name));
    PYTHON_FUNCTIONS(FIND)
#undef FIND
    dlerror();
}

/* A program that embeds Python may go on running after Py_Finalize. The finalizing flag then stays set, but
 * no thread has a thread state any more. */
bool python_host_is_finalizing(void) {
    return is_present && Py_IsFinalizing() && PyGILState_GetThisThreadState();
}

/* Only the main thread asks, since Python ends any other that takes the GIL while it is finalizing. An
 * exception that is already being raised is kept, and one that `question` raises is dropped. */
static bool ask(bool (*question)(void)) {
    if (!is_present || gettid() != getpid() || !Py_IsInitialized() || !PyGILState_GetThisThreadState())
        return false;
    int before = PyGILState_Ensure();
    void *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    bool answer = question();
    PyErr_Restore(type, value, traceback);
    PyGILState_Release(before);
    return answer;
}

/* The program has ended if no Python frame is running. That is also true between the calls of an application
 * that embeds Python, but there sys.orig_argv is empty. */
static bool has_left_program(void) {
    void *command_line = PySys_GetObject("orig_argv");
    return !PyEval_GetFrame() && command_line && PyObject_Size(command_line) > 0;
}

static bool raises_on_ctrl_c(void) {
    void *modules = PySys_GetObject("modules");
    void *signals = modules ? PyMapping_GetItemString(modules, "_signal") : NULL;
    void *usual = signals ? PyObject_GetAttrString(signals, "default_int_handler") : NULL;
    void *handler = usual ? PyObject_CallMethod(signals, "getsignal", "i", SIGINT) : NULL;
    bool is_usual = handler && handler == usual;
    Py_DecRef(handler);
    Py_DecRef(usual);
    Py_DecRef(signals);
    return is_usual;
}

bool python_host_has_left_program(void) {
    return ask(has_left_program);
}

bool python_host_raises_on_ctrl_c(void) {
    return ask(raises_on_ctrl_c);
}
