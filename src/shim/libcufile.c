/* libcufile.so.0: NVIDIA's names for the engine in libcupric. */
#include "file/cufile.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): `parameters` and `arguments` bring their own. */
#define FORWARD(result, name, version, parameters, arguments, library) \
    CUPRIC_API result name parameters {                                \
        return cupric__##name arguments;                               \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

CUFILE_FUNCTIONS(FORWARD)
