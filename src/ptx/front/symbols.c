/* Names in scope, and the numbering of a function's registers and constants. */
#include "ptx/front/parser.h"

/* FNV-1a, and never 0. */
uintptr_t name_hash(token name) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < name.length; i++)
        hash = (hash ^ (unsigned char)name.text[i]) * 0x100000001b3;
    return hash << 2 | 1;
}

/* A range such as %r<8> does not clash with a register named %r, so the two get different hashes. */
static uintptr_t hash_of(token name, bool range) {
    return name_hash(name) | range << 1;
}

static symbol *find(parser *p, token name, bool range) {
    for (size_t index = map_get(&p->symbols_by_hash, hash_of(name, range)); index;) {
        symbol *candidate = &p->symbols.items[index - 1];
        if (candidate->name.length == name.length &&
            memcmp(candidate->name.text, name.text, name.length) == 0)
            return candidate;
        index = candidate->shadowed;
    }
    return NULL;
}

symbol *symbol_find(parser *p, token name) {
    return find(p, name, false);
}

symbol *symbol_resolve(parser *p, token name, uint32_t *member) {
    symbol *exact = find(p, name, false);
    uint32_t number = 0, scale = 1;
    token stem = name;
    for (; stem.length && scale <= 100000000; stem.length--, scale *= 10) {
        char last = stem.text[stem.length - 1];
        if (last < '0' || last > '9')
            break;
        number += (last - '0') * scale;
    }
    symbol *range = stem.length < name.length ? find(p, stem, true) : NULL;
    bool in_range = range && number < range->size && (!exact || range > exact);
    *member = in_range ? number : 0;
    return in_range ? range : exact;
}

cupric_status symbol_add(parser *p, symbol added) {
    bool range = added.kind == SYMBOL_REGISTER_RANGE;
    const symbol *earlier = find(p, added.name, range);
    if (earlier && earlier >= p->symbols.items + p->scope_start)
        return PTX_INVALID(added.name.line, "`%.*s` is declared twice", QUOTE(added.name));
    if (p->symbols.count == MAX_SYMBOLS)
        return PTX_INVALID(added.name.line, "more than %d names are in scope", MAX_SYMBOLS);
    TRY(LIST_RESERVE(p->symbols, 1));
    uintptr_t hash = hash_of(added.name, range);
    added.shadowed = map_get(&p->symbols_by_hash, hash);
    added.serial = ++p->serials;
    if (map_put(&p->symbols_by_hash, hash, p->symbols.count + 1) != CUPRIC_OK)
        return FAIL_NO_MEMORY();
    p->symbols.items[p->symbols.count++] = added;
    return CUPRIC_OK;
}

size_t symbols_enter_scope(parser *p) {
    return p->scope_start = p->symbols.count;
}

void symbols_leave_scope(parser *p, size_t start, size_t outer) {
    p->scope_start = outer;
    while (p->symbols.count > start) {
        const symbol *dropped = &p->symbols.items[--p->symbols.count];
        uintptr_t hash = hash_of(dropped->name, dropped->kind == SYMBOL_REGISTER_RANGE);
        /* With the key removed first, putting it back cannot need memory. */
        map_remove(&p->symbols_by_hash, hash);
        if (dropped->shadowed)
            map_put(&p->symbols_by_hash, hash, dropped->shadowed);
    }
}

/* Remembers the new number in `known`, unless `key` is 0. */
static cupric_status new_value(parser *p, word_map *known, uintptr_t key, ptx_value *value) {
    ptx_body *body = p->function.body;
    if (body->value_count == BUILT_IN_VALUES + MAX_VALUES)
        return PTX_INVALID(p->in.next.line, "the function uses more than %d registers and constants",
                           MAX_VALUES);
    *value = body->value_count++;
    return key ? map_put(known, key, *value) : CUPRIC_OK;
}

/* Compilers declare many registers that they never use, so a register is numbered when it is first used. */
cupric_status value_for_register(parser *p, const symbol *declared, uint32_t member, ptx_value *value) {
    uintptr_t key = (uintptr_t)declared->serial << 32 | member;
    *value = map_get(&p->register_values, key);
    if (*value)
        return CUPRIC_OK;
    TRY(new_value(p, &p->register_values, key, value));
    return APPEND(p->function.body->registers, ((ptx_register){*value, declared->type == TYPE_pred}));
}

/* Equal constants have equal keys. The address of a variable with a large offset is rare, and gets 0. */
static uintptr_t key_of(ptx_constant constant) {
    switch (constant.kind) {
    case CONSTANT_LITERAL:
        return constant.bits;
    case CONSTANT_PARAMETER:
    case CONSTANT_FRAME:
        return constant.offset << 32 | constant.type << 8 | constant.kind;
    default:
        if (constant.offset > UINT16_MAX)
            return 0;
        return (uintptr_t)constant.index << 32 | constant.offset << 16 | constant.axis << 8 | constant.kind;
    }
}

cupric_status value_for_constant(parser *p, ptx_constant constant, ptx_value *value) {
    bool is_literal = constant.kind == CONSTANT_LITERAL;
    word_map *known = is_literal ? &p->literal_values : &p->constant_values;
    uintptr_t key = key_of(constant);
    *value = key ? map_get(known, key) : VALUE_ZERO;
    if (*value || (is_literal && constant.bits == 0))
        return CUPRIC_OK;
    TRY(new_value(p, known, key, value));
    constant.value = *value;
    ptx_body *body = p->function.body;
    if (constant.kind == CONSTANT_FRAME)
        return APPEND(body->frame_constants, constant);
    if (constant.kind == CONSTANT_SPECIAL && constant.index >= SPECIAL_warpid)
        return APPEND(body->warp_constants, constant);
    return APPEND(body->launch_constants, constant);
}

cupric_status value_for_address(parser *p, const symbol *variable, uint64_t offset, ptx_value *value) {
    ptx_constant address;
    /* A kernel's frame starts at local address 0. */
    if (variable->space == SPACE_PARAM || (variable->space == SPACE_LOCAL && p->function.is_kernel))
        address = (ptx_constant){.kind = CONSTANT_LITERAL, .bits = variable->offset + offset};
    else if (variable->space == SPACE_LOCAL)
        address = (ptx_constant){.kind = CONSTANT_FRAME, .offset = (uint32_t)(variable->offset + offset)};
    else
        address = (ptx_constant){.kind = CONSTANT_VARIABLE, .index = variable->index, .offset = offset};
    return value_for_constant(p, address, value);
}
