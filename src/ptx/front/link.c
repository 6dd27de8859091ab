/* A program's functions and variables. Each public name has one entry, however many units declare it. */
#include "ptx/front/parser.h"

#include <stdlib.h>

/* What `public_names` holds: an index counted from 1, and whether it is a function's. */
typedef uintptr_t entry;

static entry entry_of(const symbol *declared) {
    return ((uintptr_t)declared->index + 1) << 1 | (declared->kind == SYMBOL_FUNCTION);
}

static const char *name_of(const ptx_program *program, entry found) {
    return found & 1 ? program->functions.items[found / 2 - 1].name
                     : program->variables.items[found / 2 - 1].name;
}

static ptx_strength strength_of(const ptx_program *program, entry found) {
    return found & 1 ? program->functions.items[found / 2 - 1].strength
                     : program->variables.items[found / 2 - 1].strength;
}

/* Returns 0 if the name is new. `*key` is then an unused key for it. */
static entry find_public(const ptx_program *program, token name, uintptr_t *key) {
    for (*key = name_hash(name);; *key += 2) {
        entry found = map_get(&program->public_names, *key);
        if (!found || token_is(name, name_of(program, found)))
            return found;
    }
}

static cupric_status add_entry(ptx_program *program, symbol *declared) {
    bool function = declared->kind == SYMBOL_FUNCTION;
    declared->index = function ? program->functions.count : program->variables.count;
    if (declared->index == (function ? MAX_FUNCTIONS : MAX_VARIABLES))
        return PTX_INVALID(declared->name.line, "there are more than %u %s", declared->index,
                           function ? "functions" : "variables");
    if (declared->name.length > MAX_NAME_BYTES)
        return PTX_INVALID(declared->name.line, "a name is longer than %d bytes", MAX_NAME_BYTES);
    TRY(function ? LIST_RESERVE(program->functions, 1) : LIST_RESERVE(program->variables, 1));
    char *name = strndup(declared->name.text, declared->name.length);
    if (!name)
        return FAIL_NO_MEMORY();
    if (!function) {
        program->variables.items[program->variables.count++] = (ptx_variable){.name = name};
        return CUPRIC_OK;
    }
    ptx_body *body = calloc(1, sizeof *body);
    if (!body) {
        free(name);
        return FAIL_NO_MEMORY();
    }
    program->functions.items[program->functions.count++] =
        (ptx_function){.name = name, .index = declared->index, .body = body};
    return CUPRIC_OK;
}

static cupric_status find_or_add_public(ptx_program *program, symbol *declared) {
    uintptr_t key;
    entry found = find_public(program, declared->name, &key);
    if (found) {
        declared->index = found / 2 - 1;
        if (found != entry_of(declared))
            return PTX_INVALID(declared->name.line, "`%.*s` is both a function and a variable",
                               QUOTE(declared->name));
        return CUPRIC_OK;
    }
    TRY(add_entry(program, declared));
    return map_put(&program->public_names, key, entry_of(declared));
}

cupric_status link_declare(parser *p, symbol *declared, linkage scope) {
    const symbol *earlier = symbol_find(p, declared->name);
    if (earlier && earlier >= p->symbols.items + p->scope_start && earlier->kind == declared->kind &&
        earlier->space == declared->space) {
        declared->index = earlier->index;
        return CUPRIC_OK;
    }
    TRY(scope == LINKAGE_PRIVATE ? add_entry(p->program, declared)
                                 : find_or_add_public(p->program, declared));
    return symbol_add(p, *declared);
}

static cupric_status check_strength(const symbol *declared, linkage scope, ptx_strength held,
                                    ptx_strength *offered) {
    *offered = scope == LINKAGE_WEAK ? PTX_WEAK : PTX_STRONG;
    if (held == PTX_STRONG && *offered == PTX_STRONG)
        return PTX_INVALID(declared->name.line, "`%.*s` is defined twice", QUOTE(declared->name));
    return CUPRIC_OK;
}

cupric_status link_define_function(parser *p, const symbol *declared, linkage scope, ptx_function *defined) {
    ptx_function *held = &p->program->functions.items[declared->index], old = *held;
    TRY(check_strength(declared, scope, old.strength, &defined->strength));
    if (defined->strength > old.strength) {
        *held = *defined;
        held->name = old.name;
        held->index = old.index;
        held->body->address_taken = old.body->address_taken;
        *defined = old;
        defined->name = NULL;
    }
    return CUPRIC_OK;
}

cupric_status link_define_variable(parser *p, const symbol *declared, linkage scope, ptx_variable *defined) {
    ptx_variable *held = &p->program->variables.items[declared->index], old = *held;
    TRY(check_strength(declared, scope, old.strength, &defined->strength));
    if (defined->strength > old.strength) {
        *held = *defined;
        held->name = old.name;
        *defined = old;
        defined->name = NULL;
    }
    return CUPRIC_OK;
}

static bool supplies_name(const ptx_program *offered, const ptx_program *program, const char *name) {
    token wanted = {.text = name, .length = strlen(name)};
    uintptr_t key;
    entry here = find_public(program, wanted, &key), there = find_public(offered, wanted, &key);
    return here && there && !strength_of(program, here) && strength_of(offered, there);
}

bool ptx_supplies(const ptx_program *offered, const ptx_program *program) {
    for (size_t i = 0; i < offered->functions.count; i++)
        if (supplies_name(offered, program, offered->functions.items[i].name))
            return true;
    for (size_t i = 0; i < offered->variables.count; i++)
        if (supplies_name(offered, program, offered->variables.items[i].name))
            return true;
    return false;
}
