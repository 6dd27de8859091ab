/* libcufile.so.0: NVIDIA's names for the engine in libcupric. */
#include "file/cufile.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): `parameters` and `arguments` bring their own. */
#define FORWARD(result, name, version, parameters, arguments, library) \
    CUPRIC_API result name parameters {                                \
        return cupric__##name arguments;                               \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

CUFILE_FUNCTIONS(FORWARD)

/* AddressSanitizer refuses to start unless it is the first library, lest another's malloc hide its own. We
 * have none, and `cupric run` puts us first. Unlike ASAN_OPTIONS, this survives a script that sets that. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
CUPRIC_API __attribute__((no_sanitize("address", "thread"))) const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}
