#include "core/objects.h"

#include <stdlib.h>
#include <string.h>

cupric_code *cupric_code_retain(cupric_code *code) {
    refcount_retain(&code->references);
    return code;
}

void cupric_code_release(cupric_code *code) {
    if (!code || !refcount_release(&code->references))
        return;
    if (code->library) {
        saved_error saved = error_save();
        call_cuLibraryUnload(code->library);
        error_restore(saved);
    }
    for (size_t i = 0; i < code->name_count; i++) {
        free(code->names[i].expression);
        free(code->names[i].symbol);
    }
    free(code->names);
    free(code->data);
    free(code->log);
    free(code);
}

cupric_status cupric_code_handle(cupric_code *code, void **handle) {
    REQUIRE(code);
    REQUIRE(handle);
    if (!code->library) {
        TRY(driver_initialise());
        CUlibrary library, none = NULL;
        TRY(call_cuLibraryLoadData(&library, code->data, NULL, NULL, 0, NULL, NULL, 0));
        if (!atomic_compare_exchange_strong(&code->library, &none, library))
            call_cuLibraryUnload(library);
    }
    *handle = code->library;
    return CUPRIC_OK;
}

const void *cupric_code_data(const cupric_code *code) {
    return code->data;
}

size_t cupric_code_size(const cupric_code *code) {
    return code->size;
}

const char *cupric_code_log(const cupric_code *code) {
    return code->log;
}

const char *cupric_code_symbol(const cupric_code *code, const char *name) {
    for (size_t i = 0; i < code->name_count; i++)
        if (strcmp(code->names[i].expression, name) == 0)
            return code->names[i].symbol;
    return name;
}
