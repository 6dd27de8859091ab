/* Names in scope, and the rows and offsets that stand for them. */
#include "ptx/front/parser.h"

/* FNV-1a, and never 0. */
uintptr_t name_hash(token name) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < name.length; i++)
        hash = (hash ^ (unsigned char)name.text[i]) * 0x100000001b3;
    return hash << 2 | 1;
}

/* A range such as %r<8> does not clash with a register named %r, so it hashes apart. */
static uintptr_t hash_of(token name, bool range) {
    return name_hash(name) | range << 1;
}

static symbol *find(parser *p, token name, bool range) {
    for (size_t index = map_get(&p->symbols_by_hash, hash_of(name, range)); index;) {
        symbol *candidate = &p->symbols.items[index - 1];
        if (candidate->name.length == name.length &&
            memcmp(candidate->name.text, name.text, name.length) == 0)
            return candidate;
        index = candidate->hidden;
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
    added.hidden = map_get(&p->symbols_by_hash, hash);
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
        if (dropped->hidden)
            map_put(&p->symbols_by_hash, hash, dropped->hidden);
    }
}

static cupric_status new_row(parser *p, word_map *remembered, uintptr_t key, uint16_t *row) {
    if (p->function.row_count == ROW_LIMIT)
        return PTX_INVALID(p->in.next.line, "the function uses more than %d registers and constants",
                           ROW_LIMIT - ROW_FIRST_FREE);
    *row = p->function.row_count++;
    return !remembered || map_put(remembered, key, *row) == CUPRIC_OK ? CUPRIC_OK : FAIL_NO_MEMORY();
}

/* Compilers declare many registers that they never use, so a register gets its row when first named. */
cupric_status row_for_register(parser *p, const symbol *declared, uint32_t member, uint16_t *row) {
    uintptr_t key = (uintptr_t)declared->serial << 32 | member;
    *row = map_get(&p->register_rows, key);
    if (*row)
        return CUPRIC_OK;
    TRY(new_row(p, &p->register_rows, key, row));
    return APPEND(p->function.registers, ((ptx_register){*row, declared->type == TYPE_pred}));
}

/* 0 for a preset that is too rare to be worth sharing. */
static uintptr_t key_of(ptx_preset preset) {
    if (preset.kind == PRESET_CONSTANT)
        return preset.value;
    return preset.addend > UINT16_MAX
               ? 0
               : preset.value << 32 | preset.addend << 16 | preset.type << 8 | preset.kind;
}

cupric_status row_for_preset(parser *p, ptx_preset preset, uint16_t *row) {
    bool constant = preset.kind == PRESET_CONSTANT;
    word_map *rows = constant ? &p->constant_rows : &p->preset_rows;
    uintptr_t key = key_of(preset);
    *row = key ? map_get(rows, key) : ROW_ZERO;
    if (*row || (constant && !key))
        return CUPRIC_OK;
    TRY(new_row(p, key ? rows : NULL, key, row));
    preset.row = *row;
    if (preset.kind == PRESET_FRAME)
        return APPEND(p->function.frame_presets, preset);
    if (preset.kind == PRESET_SPECIAL && preset.value >= SPECIAL_warpid)
        return APPEND(p->function.warp_presets, preset);
    return APPEND(p->function.fixed_presets, preset);
}

cupric_status row_for_address(parser *p, const symbol *variable, uint64_t offset, uint16_t *row) {
    ptx_preset preset = {.kind = PRESET_VARIABLE, .value = variable->value, .addend = offset};
    /* A kernel's frame is the first in local memory. */
    if (variable->space == SPACE_PARAM || (variable->space == SPACE_LOCAL && p->function.is_kernel))
        preset = (ptx_preset){.kind = PRESET_CONSTANT, .value = variable->value + offset};
    else if (variable->space == SPACE_LOCAL)
        preset = (ptx_preset){.kind = PRESET_FRAME, .value = (uint32_t)(variable->value + offset)};
    return row_for_preset(p, preset, row);
}
