/* Binding operands to rows, as the letters in opcodes.h say. */
#include "ptx/front/operand.h"

cupric_status refuse_operands(const decoder *d) {
    return PTX_UNSUPPORTED(d->mnemonic.line, "`%.*s` with these operands", QUOTE(d->mnemonic));
}

bool operand_fits(const decoder *d, const operand *given, char letter) {
    switch (letter) {
    case 'r':
    case 'm':
    case 's':
        return given->form == FORM_ADDRESS;
    case 'R':
    case 'V':
        return (given->form == FORM_PLAIN || given->form == FORM_VECTOR) && given->count == d->in.elements;
    case 'H':
    case 'h':
        return given->form == FORM_VECTOR && (given->count == 2 || given->count == 4) &&
               given->count <= type_bytes(d->in.type);
    case 'P':
    case 'U':
        return given->form == FORM_PLAIN || given->form == FORM_PAIR;
    case 'N':
        return given->form == FORM_PLAIN || given->form == FORM_NEGATED;
    default:
        return given->form == FORM_PLAIN;
    }
}

static bool find_special_register(token name, ptx_preset *preset) {
#define X(name, has_axes) {"%" #name, has_axes},
    static const struct {
        const char *name;
        bool has_axes;
    } specials[] = {PTX_SPECIALS(X)};
#undef X
    *preset = (ptx_preset){.kind = PRESET_CONSTANT, .value = PTX_WARP_SIZE};
    if (token_is(name, "WARP_SZ"))
        return true;
    const char *end = name.text + name.length;
    bool has_axis = name.length > 2 && end[-2] == '.' && end[-1] >= 'x' && end[-1] <= 'z';
    name.length -= has_axis ? 2 : 0;
    for (size_t i = 0; i < COUNT_OF(specials); i++)
        if (token_is(name, specials[i].name) && has_axis == specials[i].has_axes) {
            *preset =
                (ptx_preset){.kind = PRESET_SPECIAL, .value = i, .addend = has_axis ? end[-1] - 'x' : 0};
            return true;
        }
    return false;
}

static bool is_other_special_register(token name) {
    static const char *const stems[] = {"%envreg",        "%pm",        "%clock",         "%globaltimer",
                                        "%reserved_smem", "%aggr_smem", "%current_graph", "%tid",
                                        "%ntid",          "%ctaid",     "%nctaid"};
    for (size_t i = 0; i < COUNT_OF(stems); i++)
        if (strncmp(name.text, stems[i], strlen(stems[i])) == 0)
            return true;
    return false;
}

cupric_status bind_register(parser *p, term given, ptx_type type, uint16_t *row) {
    uint32_t member, line = given.name.line;
    const symbol *found = symbol_resolve(p, given.name, &member);
    if (!found)
        return PTX_INVALID(line, "`%.*s` is not declared", QUOTE(given.name));
    if ((found->kind != SYMBOL_REGISTER && found->kind != SYMBOL_REGISTER_RANGE) || given.number.bits)
        return PTX_INVALID(line, "expected a register alone, at `%.*s`", QUOTE(given.name));
    if ((found->type == TYPE_pred) != (type == TYPE_pred) || type_bytes(found->type) < type_bytes(type))
        return PTX_INVALID(line, "register `%.*s` has the wrong type for its place", QUOTE(given.name));
    return row_for_register(p, found, member, row);
}

static cupric_status bind_result(decoder *d, term given, ptx_type type, uint16_t *row) {
    if (!given.name.length)
        return PTX_INVALID(d->in.line, "the result of `%.*s` must go to a register", QUOTE(d->mnemonic));
    *row = ROW_SINK;
    return token_is(given.name, "_") ? CUPRIC_OK : bind_register(d->p, given, type, row);
}

static cupric_status bind_undeclared(decoder *d, term given, ptx_type type, uint16_t *row) {
    static const char *const clocks[] = {"%clock", "%clock64", "%globaltimer", "%globaltimer_lo"};
    ptx_preset preset;
    if (!given.number.bits && find_special_register(given.name, &preset)) {
        d->p->function.uses_reserved_shared |= token_is(given.name, "%reserved_smem_offset_1");
        if (token_is(given.name, "%envreg1"))
            d->p->function.grid_sync_line = d->in.line;
        return row_for_preset(d->p, preset, row);
    }
    for (size_t i = 0; i < COUNT_OF(clocks); i++)
        if (token_is(given.name, clocks[i])) {
            d->reads_clock = true;
            *row = ROW_CLOCK;
            return CUPRIC_OK;
        }
    if (is_other_special_register(given.name))
        return PTX_UNSUPPORTED(d->in.line, "the special register `%.*s`", QUOTE(given.name));
    return bind_register(d->p, given, type, row);
}

static cupric_status bind_source(decoder *d, term given, ptx_type type, uint16_t *row) {
    if (!given.name.length) {
        ptx_preset preset = {.kind = PRESET_CONSTANT};
        TRY(literal_bits(given.number, type, d->in.line, &preset.value));
        return row_for_preset(d->p, preset, row);
    }
    uint32_t member;
    const symbol *found = symbol_resolve(d->p, given.name, &member);
    if (!found)
        return bind_undeclared(d, given, type, row);
    if (found->kind != SYMBOL_FUNCTION && found->kind != SYMBOL_VARIABLE)
        return bind_register(d->p, given, type, row);
    if (type_bytes(type) < (space_has_window(found->space) ? 4 : 8))
        return refuse_operands(d);
    if (found->kind == SYMBOL_VARIABLE)
        return row_for_address(d->p, found, given.number.bits, row);
    d->p->program->functions.items[found->value].address_taken = true;
    return row_for_preset(d->p, (ptx_preset){.kind = PRESET_FUNCTION, .value = found->value}, row);
}

static cupric_status settle_space(decoder *d, const symbol *variable, bool modifies) {
    ptx_instruction *in = &d->in;
    if (in->space == SPACE_PARAM && (variable ? variable->is_argument : !d->p->function.is_kernel))
        in->space = SPACE_LOCAL;
    if (variable && in->space == SPACE_GENERIC)
        in->space = variable->space;
    if (variable && in->space != variable->space)
        return PTX_INVALID(in->line, "`%.*s` is in another state space", QUOTE(variable->name));
    if (modifies && (in->space == SPACE_CONST || in->space == SPACE_PARAM))
        return PTX_INVALID(in->line, "`%.*s` writes to a read-only state space", QUOTE(d->mnemonic));
    return CUPRIC_OK;
}

static cupric_status bind_address(decoder *d, term given, bool modifies) {
    ptx_instruction *in = &d->in;
    uint32_t member;
    const symbol *found = given.name.length ? symbol_resolve(d->p, given.name, &member) : NULL;
    const symbol *variable = found && found->kind == SYMBOL_VARIABLE ? found : NULL;
    TRY(settle_space(d, variable, modifies));
    TRY(literal_bits(given.number, TYPE_u64, in->line, &in->immediate));
    /* Each row of a frame's addresses costs time at every call, so accesses share the one for its start. */
    uint64_t offset = variable && variable->space == SPACE_LOCAL ? variable->value : 0;
    in->immediate += offset;
    if (variable)
        return row_for_address(d->p, variable, -offset, &in->base);
    if (!given.name.length)
        return CUPRIC_OK;
    return bind_register(d->p, (term){.name = given.name}, space_has_window(in->space) ? TYPE_b32 : TYPE_b64,
                         &in->base);
}

/* Takes two rows: an address in shared memory, and the offset from it. */
static cupric_status bind_shared_address(decoder *d, term given) {
    uint16_t *rows = &d->in.operand[d->rows_bound];
    d->rows_bound += 2;
    TRY(bind_source(d, (term){.name = given.name}, TYPE_b32, &rows[0]));
    return bind_source(d, (term){.number = given.number}, TYPE_u32, &rows[1]);
}

static cupric_status bind_label(decoder *d, term given) {
    if (!given.name.length || given.number.bits)
        return PTX_INVALID(d->in.line, "`%.*s` needs a label", QUOTE(d->mnemonic));
    return APPEND(d->p->branches, ((open_branch){given.name, d->p->function.code.count, false}));
}

static cupric_status bind_jump_table(decoder *d, term given) {
    const symbol *table = given.name.length ? symbol_find(d->p, given.name) : NULL;
    if (!table || table->kind != SYMBOL_JUMP_TABLE)
        return PTX_INVALID(d->in.line, "`%.*s` needs a list of .branchtargets", QUOTE(d->mnemonic));
    d->in.immediate = table->value;
    d->in.listed = table->size;
    return CUPRIC_OK;
}

static ptx_type type_for_letter(const ptx_instruction *in, char letter) {
    unsigned bytes = type_bytes(in->type);
    switch (letter) {
    case 'w':
    case 'x':
        return bytes == 2 ? TYPE_u32 : TYPE_u64;
    case 'H':
    case 'h':
        return bytes == in->elements ? TYPE_b8 : bytes == 2 * in->elements ? TYPE_b16 : TYPE_b32;
    case 'u':
    case 'U':
    case 'n':
    case 'b':
        return TYPE_u32;
    case 'a':
        return TYPE_u64;
    case 'p':
    case 'P':
    case 'q':
    case 'N':
        return TYPE_pred;
    case 'v':
    case 'V':
        return in->type;
    default:
        return in->result_type;
    }
}

static cupric_status bind_values(decoder *d, const operand *given, char letter) {
    if (letter == 'b' && !given->terms[0].name.length && given->terms[0].number.bits >= BARRIER_COUNT)
        return PTX_INVALID(d->in.line, "barriers are numbered from 0 to %d", BARRIER_COUNT - 1);
    if (letter == 'H' || letter == 'h')
        d->in.elements = given->count;
    d->in.negated |= given->form == FORM_NEGATED;
    ptx_type type = type_for_letter(&d->in, letter);
    bool is_source = strchr("vtxnabqNVh", letter);
    for (size_t i = 0; i < (given->form == FORM_PAIR ? 1 : given->count); i++) {
        uint16_t *row = &d->in.operand[d->rows_bound++];
        TRY((is_source ? bind_source : bind_result)(d, given->terms[i], type, row));
    }
    if (!is_source)
        d->in.results = d->rows_bound;
    return given->form == FORM_PAIR ? bind_result(d, given->terms[1], TYPE_pred, &d->in.second) : CUPRIC_OK;
}

cupric_status bind_operand(decoder *d, const operand *given, char letter) {
    switch (letter) {
    case 'r':
    case 'm':
        return bind_address(d, given->terms[0], letter == 'm');
    case 's':
        return bind_shared_address(d, given->terms[0]);
    case 'l':
        return bind_label(d, given->terms[0]);
    case 'j':
        return bind_jump_table(d, given->terms[0]);
    case 'k':
        return bind_source(d, given->terms[0], TYPE_u32, &d->in.base);
    default:
        return bind_values(d, given, letter);
    }
}
