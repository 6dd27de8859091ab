/* Each thread has its own error record, of any length. */
// LINK: cupric_base
#include "../support/threads.h"
#include "base/error.h"

#include <errno.h>

static void record_own(int index) {
    CHECK_EQUAL(strlen(cupric_error_message()), 0);
    for (int i = 0; i < 1000; i++) {
        error_record(index, "%*d", 5000 + index, i);
        CHECK_EQUAL(strlen(cupric_error_message()), 5000 + index);
        CHECK_EQUAL(cupric_error_code(), index);
    }
}

int main(void) {
    errno = EINTR;
    CHECK_FAILS(FAIL_SYSTEM(ENOENT, "%s", "100%s.bin"), CUPRIC_SYSTEM_ERROR, "100%s.bin: No such file");
    CHECK_EQUAL(errno, EINTR);
    run_together(8, record_own);
    saved_error saved = error_save();
    error_record(1, "a clean-up call failed");
    error_restore(saved);
    CHECK_EQUAL(cupric_error_code(), ENOENT);
    CHECK_CONTAINS(cupric_error_message(), "100%s.bin");
    CHECK_CONTAINS(cupric_status_name(CUPRIC_OUT_OF_RANGE), "CUPRIC_OUT_OF_RANGE");
    CHECK_CONTAINS(cupric_status_name((cupric_status)-1), "unknown");
}
