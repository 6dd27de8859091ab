/* The types of a kernel's parameters, from its mangled name and from its code. */
#include "core/objects.h"
#include "image/mangled_name.h"

#include <stdlib.h>
#include <string.h>

static cupric_parameter_type type_of(parameter_letter letter, size_t size) {
    static const struct {
        parameter_letter letter;
        cupric_parameter_type type;
        size_t least_size, most_size;
    } types[] = {
        {PARAMETER_BOOL, {CUPRIC_PARAMETER_BOOL, false}, 1, 1},
        {PARAMETER_INTEGER, {CUPRIC_PARAMETER_INTEGER, false}, 1, 16},
        {PARAMETER_SIGNED, {CUPRIC_PARAMETER_SIGNED, false}, 1, 16},
        {PARAMETER_UNSIGNED, {CUPRIC_PARAMETER_UNSIGNED, false}, 1, 16},
        {PARAMETER_POINTER, {CUPRIC_PARAMETER_POINTER, false}, 4, 8},
        {PARAMETER_FLOAT, {CUPRIC_PARAMETER_FLOAT, false}, 4, 8},
        {PARAMETER_HALF, {CUPRIC_PARAMETER_FLOAT, false}, 2, 2},
        {PARAMETER_BFLOAT16, {CUPRIC_PARAMETER_BFLOAT16, false}, 2, 2},
        {PARAMETER_COMPLEX, {CUPRIC_PARAMETER_COMPLEX, false}, 8, 16},
        {PARAMETER_FLOAT_PAIR, {CUPRIC_PARAMETER_COMPLEX, true}, 8, 16},
        {PARAMETER_USED_AS_INTEGER, {CUPRIC_PARAMETER_INTEGER, true}, 1, 16},
        {PARAMETER_USED_AS_FLOAT, {CUPRIC_PARAMETER_FLOAT, true}, 4, 8},
        {PARAMETER_USED_AS_HALF, {CUPRIC_PARAMETER_FLOAT, true}, 2, 2},
        {PARAMETER_USED_AS_BFLOAT16, {CUPRIC_PARAMETER_BFLOAT16, true}, 2, 2},
    };
    bool is_power_of_two = !(size & (size - 1));
    /* A type of two bytes is far more often some library's half than an enum. */
    if (letter == PARAMETER_ENUM_OR_STRUCT)
        letter = size == 1 || size == 4 || size == 8 ? PARAMETER_USED_AS_INTEGER : PARAMETER_STRUCT;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i].letter == letter && is_power_of_two && size >= types[i].least_size &&
            size <= types[i].most_size)
            return types[i].type;
    return (cupric_parameter_type){
        letter == PARAMETER_STRUCT ? CUPRIC_PARAMETER_STRUCT : CUPRIC_PARAMETER_UNKNOWN, false};
}

static bool is_vague(parameter_letter letter) {
    return letter == PARAMETER_UNKNOWN || letter == PARAMETER_STRUCT || letter == PARAMETER_ENUM_OR_STRUCT;
}

/* Null if the code does not tell. */
static cupric_status find_signature(const cupric_kernel *kernel, const char *symbol, const char **signature) {
    const signature_table *table;
    *signature = NULL;
    if (!kernel->code)
        return CUPRIC_OK;
    TRY(code_signatures(kernel->code, &table));
    *signature = signatures_find(table, symbol);
    return CUPRIC_OK;
}

static cupric_status fill(const cupric_kernel *kernel, mangled_parameter *named,
                          cupric_parameter_type *types) {
    const parameter_list *layout = kernel->parameters;
    const char *symbol = kernel->code ? cupric_code_symbol(kernel->code, kernel->name) : kernel->name;
    TRY(mangled_name_read(symbol, named, layout->count));
    bool name_fits = true, name_is_enough = true;
    for (size_t i = 0; i < layout->count; i++) {
        name_fits &= !named[i].size || named[i].size == layout->items[i].size;
        name_is_enough &= name_fits && !is_vague(named[i].letter);
    }
    const char *signature = NULL;
    if (!name_is_enough)
        TRY(find_signature(kernel, symbol, &signature));
    if (signature && strlen(signature) != layout->count)
        signature = NULL;
    for (size_t i = 0; i < layout->count; i++) {
        parameter_letter letter = name_fits ? named[i].letter : PARAMETER_UNKNOWN;
        if (is_vague(letter) && signature && signature[i] != PARAMETER_UNKNOWN)
            letter = (parameter_letter)signature[i];
        types[i] = type_of(letter, layout->items[i].size);
    }
    return CUPRIC_OK;
}

static cupric_status learn_types(cupric_kernel *kernel, size_t count) {
    cupric_parameter_type *types = calloc(count + 1, sizeof *types), *none = NULL;
    mangled_parameter *named = calloc(count + 1, sizeof *named);
    cupric_status status = types && named ? fill(kernel, named, types) : FAIL_NO_MEMORY();
    free(named);
    if (status != CUPRIC_OK || !atomic_compare_exchange_strong(&kernel->types, &none, types))
        free(types);
    return status;
}

cupric_status cupric_kernel_parameter_types(cupric_kernel *kernel, cupric_stream *stream,
                                            const cupric_parameter_type **types, size_t *count) {
    REQUIRE(kernel);
    REQUIRE(types);
    REQUIRE(count);
    const cupric_parameter *layout;
    TRY(cupric_kernel_parameters(kernel, stream, &layout, count));
    if (!kernel->types) {
        context_guard in_context;
        TRY(stream_guard_begin(stream ? stream : cupric_stream_default(), &in_context));
        TRY(context_guard_end(in_context, learn_types(kernel, *count)));
    }
    *types = kernel->types;
    return CUPRIC_OK;
}
