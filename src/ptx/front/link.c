/* A program's functions and variables. Each public name has one entry, however many units declare it. */
#include "ptx/front/parser.h"

#include <stdlib.h>

/* What `public_names` holds: an index counted from 1, and whether it is a function's. */
typedef uintptr_t entry;

static entry entry_of(const symbol *declared) {
    return ((uintptr_t)declared->value + 1) << 1 | (declared->kind == SYMBOL_FUNCTION);
}

static const char *name_of(const ptx_program *program, entry found) {
    return found & 1 ? program->functions.items[found / 2 - 1].name
                     : program->variables.items[found / 2 - 1].name;
}

static ptx_strength strength_of(const ptx_program *program, entry found) {
    return found & 1 ? program->functions.items[found / 2 - 1].strength
                     : program->variables.items[found / 2 - 1].strength;
}

/* Gives 0 if the name is new, and then the key that is free for it. */
static entry find_public(const ptx_program *program, token name, uintptr_t *key) {
    for (*key = name_hash(name);; *key += 2) {
        entry found = map_get(&program->public_names, *key);
        if (!found || token_is(name, name_of(program, found)))
            return found;
    }
}

static cupric_status add_entry(ptx_program *program, symbol *declared) {
    bool function = declared->kind == SYMBOL_FUNCTION;
    declared->value = function ? program->functions.count : program->variables.count;
    if (declared->value == (function ? MAX_FUNCTIONS : MAX_VARIABLES))
        return PTX_INVALID(declared->name.line, "there are more than %u %s", declared->value,
                           function ? "functions" : "variables");
    if (declared->name.length > MAX_NAME_BYTES)
        return PTX_INVALID(declared->name.line, "a name is longer than %d bytes", MAX_NAME_BYTES);
    TRY(function ? LIST_RESERVE(program->functions, 1) : LIST_RESERVE(program->variables, 1));
    char *name = strndup(declared->name.text, declared->name.length);
    if (!name)
        return FAIL_NO_MEMORY();
    if (function)
        program->functions.items[program->functions.count++] =
            (ptx_function){.name = name, .index = declared->value};
    else
        program->variables.items[program->variables.count++] = (ptx_variable){.name = name};
    return CUPRIC_OK;
}

static cupric_status find_or_add_public(ptx_program *program, symbol *declared) {
    uintptr_t key;
    entry found = find_public(program, declared->name, &key);
    if (found) {
        declared->value = found / 2 - 1;
        if (found != entry_of(declared))
            return PTX_INVALID(declared->name.line, "`%.*s` is both a function and a variable",
                               QUOTE(declared->name));
        return CUPRIC_OK;
    }
    TRY(add_entry(program, declared));
    return map_put(&program->public_names, key, entry_of(declared)) == CUPRIC_OK ? CUPRIC_OK
                                                                                 : FAIL_NO_MEMORY();
}

cupric_status link_declare(parser *p, symbol *declared, linkage scope) {
    const symbol *earlier = symbol_find(p, declared->name);
    if (earlier && earlier >= p->symbols.items + p->scope_start && earlier->kind == declared->kind &&
        earlier->space == declared->space) {
        declared->value = earlier->value;
        return CUPRIC_OK;
    }
    TRY(scope == LINKAGE_PRIVATE ? add_entry(p->program, declared)
                                 : find_or_add_public(p->program, declared));
    return symbol_add(p, *declared);
}

static cupric_status weigh(const symbol *declared, linkage scope, ptx_strength held, ptx_strength *offered) {
    *offered = scope == LINKAGE_WEAK ? PTX_WEAK : PTX_STRONG;
    if (held == PTX_STRONG && *offered == PTX_STRONG)
        return PTX_INVALID(declared->name.line, "`%.*s` is defined twice", QUOTE(declared->name));
    return CUPRIC_OK;
}

cupric_status link_define_function(parser *p, const symbol *declared, linkage scope, ptx_function *defined) {
    ptx_function *held = &p->program->functions.items[declared->value], old = *held;
    TRY(weigh(declared, scope, old.strength, &defined->strength));
    if (defined->strength > old.strength) {
        *held = *defined;
        held->name = old.name;
        held->index = old.index;
        held->address_taken = old.address_taken;
        *defined = old;
        defined->name = NULL;
    }
    return CUPRIC_OK;
}

cupric_status link_define_variable(parser *p, const symbol *declared, linkage scope, ptx_variable *defined) {
    ptx_variable *held = &p->program->variables.items[declared->value], old = *held;
    TRY(weigh(declared, scope, old.strength, &defined->strength));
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

void function_clear(ptx_function *function) {
    free(function->name);
    free(function->refusal);
    free(function->parameters.items);
    free(function->code.items);
    free(function->fixed_presets.items);
    free(function->warp_presets.items);
    free(function->frame_presets.items);
    free(function->registers.items);
    free(function->unset_registers.items);
    free(function->jump_targets.items);
    free(function->arguments.items);
    free(function->shared_parts.items);
    map_clear(&function->shared_offsets);
}

void variable_clear(ptx_variable *variable) {
    free(variable->name);
    free(variable->initial.items);
    free(variable->relocations.items);
}

static void unit_clear(ptx_unit *unit) {
    for (size_t i = 0; i < unit->files.count; i++)
        free(unit->files.items[i].name);
    free(unit->files.items);
    free(unit->origins.items);
}

void ptx_program_clear(ptx_program *program) {
    for (size_t i = 0; i < program->functions.count; i++)
        function_clear(&program->functions.items[i]);
    for (size_t i = 0; i < program->variables.count; i++)
        variable_clear(&program->variables.items[i]);
    for (size_t i = 0; i < program->units.count; i++)
        unit_clear(&program->units.items[i]);
    free(program->functions.items);
    free(program->variables.items);
    free(program->units.items);
    free(program->kernels.items);
    map_clear(&program->public_names);
    *program = (ptx_program){0};
}
