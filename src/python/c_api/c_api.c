#include "python/c_api/c_api.h"

int c_api_set_up(PyObject *module, module_state *state) {
#define ADD(name)                                            \
    if (core_add_class(module, &name##_class, &state->name)) \
        return -1;
    C_API_CLASSES(ADD)
#undef ADD
    for (const c_api_constant *each = c_api_constants; each->name; each++)
        if (PyModule_AddIntConstant(module, each->name, each->value))
            return -1;
    if (PyModule_AddFunctions(module, c_api_functions) || PyModule_AddFunctions(module, check_functions))
        return -1;
    return PyModule_AddFunctions(module, host_call_functions);
}
