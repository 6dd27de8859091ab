/* libcufile.so.0: NVIDIA's names for the engine in libcupric. */
#include "file/cufile.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): `parameters` and `arguments` bring their own. */
#define FORWARD(result, name, version, parameters, arguments, library) \
    CUPRIC_API result name parameters {                                \
        return cupric__##name arguments;                               \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

CUFILE_FUNCTIONS(FORWARD)

/* AddressSanitizer refuses to start unless it is the first library loaded, in case an earlier one replaces
 * malloc. `cupric run` preloads this library first, but it has no malloc, so this turns the check off.
 * Setting ASAN_OPTIONS would do so too, but a script might overwrite that. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
CUPRIC_API __attribute__((no_sanitize("address", "thread"))) const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}
