#include "loader/vendor_fixes/older_releases.h"

#include "loader/vendor_fixes/adapters.h"

/* The version at which an older driver offers the function's earlier form, or 0 if there is none. */
static int earlier_version(symbol_id symbol) {
#define VERSION(name, version)   \
    if (symbol == SYMBOL_##name) \
        return version;
    DRIVER_EARLIER_NOTES(VERSION)
#undef VERSION
    return 0;
}

/* What libcudart.so.12 calls the function, or null if it has today's name there. */
static const char *name_in_cuda_12(symbol_id symbol) {
#define NAME(name, older_name)   \
    if (symbol == SYMBOL_##name) \
        return #older_name;
    RUNTIME_CUDA12_NOTES(NAME)
#undef NAME
    return NULL;
}

/* Finds the earlier form that `query` asks for, and gives its adapter if it needs one. */
static cupric_status find_adapted(symbol_id symbol, const function_query *query, const adapter *adapters,
                                  any_function *function) {
    TRY(library_find(query, function));
    for (const adapter *each = adapters; each->function; each++) {
        if (each->symbol != symbol)
            continue;
        if (each->earlier_form)
            *each->earlier_form = *function;
        *function = each->function;
        break;
    }
    return CUPRIC_OK;
}

/* The driver is asked for an exact signature, so today's is tried first. */
static cupric_status find_in_driver(symbol_id symbol, function_query query, any_function *function) {
    cupric_status status = library_find(&query, function);
    query.version = earlier_version(symbol);
    if (status != CUPRIC_SYMBOL_NOT_FOUND || !query.version)
        return status;
    return find_adapted(symbol, &query, driver_adapters, function);
}

/* In libcudart.so.12 today's name may stand for another signature, so the release must be known first. */
static cupric_status find_in_runtime(symbol_id symbol, function_query query, any_function *function) {
    bool is_older;
    TRY(library_runtime_is_older(&is_older));
    if (!is_older)
        return library_find(&query, function);
    const char *older_name = name_in_cuda_12(symbol);
    if (older_name)
        query.name = older_name;
    return find_adapted(symbol, &query, runtime_adapters, function);
}

cupric_status older_releases_find(symbol_id symbol, any_function *function) {
    function_query query = function_query_for(symbol);
    switch (query.library) {
    case CUPRIC_LIBRARY_DRIVER:
        return find_in_driver(symbol, query, function);
    case CUPRIC_LIBRARY_RUNTIME:
        return find_in_runtime(symbol, query, function);
    default:
        return library_find(&query, function);
    }
}
