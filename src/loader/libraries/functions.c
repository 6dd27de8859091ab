#include "loader/libraries/functions.h"

#define ROW(result, name, version, parameters, arguments, library) {#name, CUPRIC_LIBRARY_##library, version},
static const struct {
    const char *name;
    cupric_library library;
    int version;
} functions[SYMBOL_COUNT] = {ALL_FUNCTIONS(ROW)};
#undef ROW

static const char *entry_name(symbol_id symbol) {
#define ENTRY(name, entry) \
    case SYMBOL_##name:    \
        return #entry;
    switch (symbol) {
        DRIVER_ENTRY_NOTES(ENTRY)
    default:
        return functions[symbol].name;
    }
#undef ENTRY
}

function_query function_query_for(symbol_id symbol) {
    return (function_query){.library = functions[symbol].library,
                            .name = functions[symbol].name,
                            .entry = entry_name(symbol),
                            .version = functions[symbol].version};
}
