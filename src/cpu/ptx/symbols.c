/* Names in scope, and the rows and offsets that stand for them. */
#include "cpu/ptx/parser.h"

/* FNV-1a. A range such as %r<8> does not clash with a register named %r, so it hashes apart. */
static uintptr_t hash_of(token name, bool range) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < name.length; i++)
        hash = (hash ^ (unsigned char)name.text[i]) * 0x100000001b3;
    return hash << 2 | range << 1 | 1;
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

CUresult symbol_add(parser *p, symbol added) {
    bool range = added.kind == SYMBOL_REGISTER_RANGE;
    const symbol *earlier = find(p, added.name, range);
    if (earlier && earlier >= p->symbols.items + p->scope_start)
        return PTX_INVALID(added.name.line, "`%.*s` is declared twice", QUOTE(added.name));
    if (p->symbols.count == MAX_SYMBOLS)
        return PTX_INVALID(added.name.line, "more than %d names are in scope", MAX_SYMBOLS);
    CU_TRY(LIST_RESERVE(p->symbols, 1));
    uintptr_t hash = hash_of(added.name, range);
    added.hidden = map_get(&p->symbols_by_hash, hash);
    added.serial = ++p->serials;
    if (map_put(&p->symbols_by_hash, hash, p->symbols.count + 1) != CUPRIC_OK)
        return CU_NO_MEMORY();
    p->symbols.items[p->symbols.count++] = added;
    return CUDA_SUCCESS;
}

void symbols_drop_scope(parser *p) {
    while (p->symbols.count > p->scope_start) {
        const symbol *dropped = &p->symbols.items[--p->symbols.count];
        uintptr_t hash = hash_of(dropped->name, dropped->kind == SYMBOL_REGISTER_RANGE);
        /* With the key removed first, putting it back cannot need memory. */
        map_remove(&p->symbols_by_hash, hash);
        if (dropped->hidden)
            map_put(&p->symbols_by_hash, hash, dropped->hidden);
    }
}

static CUresult new_row(parser *p, word_map *remembered, uintptr_t key, uint16_t *row) {
    if (p->kernel->row_count == ROW_LIMIT)
        return PTX_INVALID(p->in.next.line, "the kernel uses more than %d registers and constants",
                           ROW_LIMIT - ROW_FIRST_FREE);
    *row = p->kernel->row_count++;
    return !remembered || map_put(remembered, key, *row) == CUPRIC_OK ? CUDA_SUCCESS : CU_NO_MEMORY();
}

/* Compilers declare many registers that they never use, so a register gets its row when first named. */
CUresult row_for_register(parser *p, const symbol *declared, uint32_t member, uint16_t *row) {
    uintptr_t key = (uintptr_t)declared->serial << 32 | member;
    *row = map_get(&p->register_rows, key);
    return *row ? CUDA_SUCCESS : new_row(p, &p->register_rows, key, row);
}

CUresult row_for_preset(parser *p, ptx_preset preset, uint16_t *row) {
    /* Special registers share the map of declared ones, whose keys are all larger. */
    bool constant = preset.kind == PRESET_CONSTANT, special = preset.kind >= PRESET_DYNAMIC_SHARED_SIZE;
    word_map *rows = constant ? &p->constant_rows : &p->register_rows;
    uintptr_t key = constant ? preset.value : (uintptr_t)preset.kind << 8 | preset.value;
    *row = (constant || special) && key ? map_get(rows, key) : ROW_ZERO;
    if (*row || !key)
        return CUDA_SUCCESS;
    CU_TRY(LIST_RESERVE(p->kernel->presets, 1));
    CU_TRY(new_row(p, constant || special ? rows : NULL, key, row));
    preset.row = *row;
    p->kernel->presets.items[p->kernel->presets.count++] = preset;
    return CUDA_SUCCESS;
}

CUresult place_variable(symbol *variable, const char *space, uint32_t limit, uint32_t *used) {
    size_t offset = round_up(*used, variable->alignment);
    if (offset + variable->size > limit)
        return PTX_INVALID(variable->name.line, "`%.*s` takes the kernel past %u bytes of %s",
                           QUOTE(variable->name), limit, space);
    variable->value = offset;
    *used = offset + variable->size;
    return CUDA_SUCCESS;
}

CUresult row_for_address(parser *p, symbol *variable, uint64_t offset, uint16_t *row) {
    if (!space_has_window(variable->space))
        return row_for_preset(
            p, (ptx_preset){.kind = PRESET_VARIABLE, .value = variable->value, .addend = offset}, row);
    if (variable->dynamic) {
        p->dynamic_alignment = max_size(p->dynamic_alignment, variable->alignment);
        return row_for_preset(p, (ptx_preset){.kind = PRESET_DYNAMIC_SHARED, .addend = offset}, row);
    }
    /* A shared variable takes room only in the kernels that name it. */
    if (variable->space == SPACE_SHARED && variable->placed_in != p->program->kernels.count) {
        CU_TRY(place_variable(variable, "shared memory", PTX_MAX_SHARED_BYTES, &p->kernel->shared_bytes));
        variable->placed_in = p->program->kernels.count;
    }
    return row_for_preset(p, (ptx_preset){.kind = PRESET_CONSTANT, .value = variable->value + offset}, row);
}
