/* Reading an instruction's operands, and binding them to rows as its opcode's letters say. */
#include "cpu/ptx/parser.h"

enum { MAX_OPERANDS = 5, MAX_ELEMENTS = 4, BARRIER_COUNT = 16 };

/* A name, a number, or a name with a number added. */
typedef struct {
    token name; /* of length 0 if there is none */
    literal number;
} term;

typedef struct {
    enum { FORM_PLAIN, FORM_ADDRESS, FORM_VECTOR } form;
    size_t count;
    term terms[MAX_ELEMENTS];
} operand;

typedef struct {
    parser *p;
    token mnemonic;
    ptx_instruction in;
    size_t rows_bound;
    size_t count;
    operand operands[MAX_OPERANDS];
} decoder;

static CUresult refuse_operands(const decoder *d) {
    return PTX_UNSUPPORTED(d->mnemonic.line, "`%.*s` with these operands", QUOTE(d->mnemonic));
}

static CUresult read_term(lexer *in, term *read) {
    *read = (term){0};
    if (in->next.kind == TOKEN_NAME) {
        read->name = lexer_take(in);
        if (!lexer_accept(in, "+") && !token_is(in->next, "-"))
            return CUDA_SUCCESS;
    }
    CU_TRY(lexer_literal(in, &read->number));
    if (read->name.length && read->number.kind != LITERAL_INTEGER)
        return PTX_INVALID(read->name.line, "the offset from `%.*s` is not an integer", QUOTE(read->name));
    return CUDA_SUCCESS;
}

static CUresult read_operand(decoder *d, operand *read) {
    lexer *in = &d->p->in;
    read->form = lexer_accept(in, "[") ? FORM_ADDRESS : lexer_accept(in, "{") ? FORM_VECTOR : FORM_PLAIN;
    do {
        if (read->count == MAX_ELEMENTS || token_is(in->next, "!") || token_is(in->next, "("))
            return refuse_operands(d);
        CU_TRY(read_term(in, &read->terms[read->count++]));
    } while (read->form == FORM_VECTOR && lexer_accept(in, ","));
    if (token_is(in->next, "|"))
        return refuse_operands(d);
    return read->form == FORM_PLAIN ? CUDA_SUCCESS : lexer_expect(in, read->form == FORM_ADDRESS ? "]" : "}");
}

static CUresult read_operands(decoder *d) {
    if (lexer_accept(&d->p->in, ";"))
        return CUDA_SUCCESS;
    do {
        if (d->count == MAX_OPERANDS)
            return refuse_operands(d);
        CU_TRY(read_operand(d, &d->operands[d->count++]));
    } while (lexer_accept(&d->p->in, ","));
    return lexer_expect(&d->p->in, ";");
}

static bool fits_letter(const decoder *d, const operand *given, char letter) {
    if (letter == 'r' || letter == 'm')
        return given->form == FORM_ADDRESS;
    if (letter == 'R' || letter == 'V')
        return given->form != FORM_ADDRESS && given->count == d->in.elements;
    if (letter == 'H' || letter == 'h')
        return given->form == FORM_VECTOR && given->count == 2;
    return given->form == FORM_PLAIN;
}

static bool fits_opcode(const decoder *d) {
    const char *letters = ptx_opcodes[d->in.opcode].operands;
    if (strlen(letters) != d->count)
        return false;
    for (size_t i = 0; i < d->count; i++)
        if (!fits_letter(d, &d->operands[i], letters[i]))
            return false;
    return true;
}

static bool find_special_register(token name, ptx_preset *preset) {
    static const struct {
        const char *name;
        ptx_preset_kind kind;
    } specials[] = {{"%tid", PRESET_TID},       {"%ntid", PRESET_NTID},
                    {"%ctaid", PRESET_CTAID},   {"%nctaid", PRESET_NCTAID},
                    {"%laneid", PRESET_LANEID}, {"%dynamic_smem_size", PRESET_DYNAMIC_SHARED_SIZE}};
    *preset = (ptx_preset){.kind = PRESET_CONSTANT, .value = PTX_WARP_SIZE};
    if (token_is(name, "WARP_SZ"))
        return true;
    const char *end = name.text + name.length;
    bool has_axis = name.length > 2 && end[-2] == '.' && end[-1] >= 'x' && end[-1] <= 'z';
    name.length -= has_axis ? 2 : 0;
    for (size_t i = 0; i < COUNT_OF(specials); i++)
        if (token_is(name, specials[i].name) && has_axis == (specials[i].kind >= PRESET_NTID)) {
            *preset = (ptx_preset){.kind = specials[i].kind, .value = has_axis ? end[-1] - 'x' : 0};
            return true;
        }
    return false;
}

/* A register may be wider than the type, as loads, stores and conversions allow. */
static CUresult bind_register(parser *p, term given, ptx_type type, uint16_t *row) {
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

static CUresult bind_result(decoder *d, term given, ptx_type type, uint16_t *row) {
    if (!given.name.length)
        return PTX_INVALID(d->in.line, "the result of `%.*s` must go to a register", QUOTE(d->mnemonic));
    *row = ROW_SINK;
    return token_is(given.name, "_") ? CUDA_SUCCESS : bind_register(d->p, given, type, row);
}

static CUresult bind_source(decoder *d, term given, ptx_type type, uint16_t *row) {
    ptx_preset preset = {.kind = PRESET_CONSTANT};
    if (!given.name.length) {
        CU_TRY(literal_bits(given.number, type, d->in.line, &preset.value));
        return row_for_preset(d->p, preset, row);
    }
    uint32_t member;
    symbol *found = symbol_resolve(d->p, given.name, &member);
    if (found && found->kind == SYMBOL_FUNCTION)
        return PTX_UNSUPPORTED(d->in.line, "taking the address of function `%.*s`", QUOTE(given.name));
    if (found && found->kind == SYMBOL_VARIABLE) {
        if (type_bytes(type) < (space_has_window(found->space) ? 4 : 8))
            return refuse_operands(d);
        return row_for_address(d->p, found, given.number.bits, row);
    }
    if (!found && type != TYPE_pred && !given.number.bits && find_special_register(given.name, &preset))
        return row_for_preset(d->p, preset, row);
    if (!found && given.name.text[0] == '%')
        return PTX_UNSUPPORTED(d->in.line, "`%.*s` as a special register, and it is not declared",
                               QUOTE(given.name));
    return bind_register(d->p, given, type, row);
}

static CUresult bind_address(decoder *d, term given, bool modifies) {
    ptx_instruction *in = &d->in;
    uint32_t member;
    symbol *found = given.name.length ? symbol_resolve(d->p, given.name, &member) : NULL;
    bool variable = found && found->kind == SYMBOL_VARIABLE;
    if (variable && in->space == SPACE_GENERIC)
        in->space = found->space;
    if (variable && in->space != found->space)
        return PTX_INVALID(in->line, "`%.*s` is in another state space", QUOTE(given.name));
    if (modifies && (in->space == SPACE_CONST || in->space == SPACE_PARAM))
        return PTX_INVALID(in->line, "`%.*s` writes to a read-only state space", QUOTE(d->mnemonic));
    CU_TRY(literal_bits(given.number, TYPE_u64, in->line, &in->immediate));
    if (variable)
        return row_for_address(d->p, found, 0, &in->base);
    if (!given.name.length)
        return CUDA_SUCCESS;
    return bind_register(d->p, (term){.name = given.name}, space_has_window(in->space) ? TYPE_b32 : TYPE_b64,
                         &in->base);
}

static CUresult bind_label(decoder *d, term given) {
    parser *p = d->p;
    if (!given.name.length || given.number.bits)
        return PTX_INVALID(d->in.line, "`%.*s` needs a label", QUOTE(d->mnemonic));
    CU_TRY(LIST_RESERVE(p->branches, 1));
    p->branches.items[p->branches.count++] = (open_branch){given.name, p->kernel->code.count};
    return CUDA_SUCCESS;
}

static CUresult bind_barrier(decoder *d, term given) {
    if (given.name.length)
        return refuse_operands(d);
    if (given.number.kind != LITERAL_INTEGER || given.number.bits >= BARRIER_COUNT)
        return PTX_INVALID(d->in.line, "barriers are numbered from 0 to %d", BARRIER_COUNT - 1);
    d->in.immediate = given.number.bits;
    return CUDA_SUCCESS;
}

static ptx_type type_for_letter(const ptx_instruction *in, char letter) {
    switch (letter) {
    case 'w':
    case 'x':
        return type_bytes(in->type) == 2 ? TYPE_u32 : TYPE_u64;
    case 'H':
    case 'h':
        return type_bytes(in->type) == 4 ? TYPE_b16 : TYPE_b32;
    case 'u':
    case 'n':
        return TYPE_u32;
    case 'q':
        return TYPE_pred;
    case 'v':
    case 'V':
        return in->type;
    default:
        return in->result_type;
    }
}

static CUresult bind_operand(decoder *d, const operand *given, char letter) {
    if (letter == 'r' || letter == 'm')
        return bind_address(d, given->terms[0], letter == 'm');
    if (letter == 'l')
        return bind_label(d, given->terms[0]);
    if (letter == 'b')
        return bind_barrier(d, given->terms[0]);
    ptx_type type = type_for_letter(&d->in, letter);
    for (size_t i = 0; i < given->count; i++) {
        uint16_t *row = &d->in.operand[d->rows_bound++];
        CU_TRY((strchr("vxnqVh", letter) ? bind_source : bind_result)(d, given->terms[i], type, row));
    }
    return CUDA_SUCCESS;
}

static ptx_instruction instruction_named(const char *mnemonic, uint32_t line) {
    ptx_instruction in = {0};
    mnemonic_match((token){mnemonic, strlen(mnemonic), TOKEN_NAME, line}, &in);
    return in;
}

/* A parameter is the same in every thread, so loading one by name becomes a move from a preset row. */
static CUresult fold_parameter_load(decoder *d) {
    const ptx_instruction *in = &d->in;
    if (strcmp(ptx_opcodes[in->opcode].spelling, "ld") != 0 || in->space != SPACE_PARAM || in->elements != 1)
        return CUDA_SUCCESS;
    token name = d->operands[1].terms[0].name;
    const symbol *found = name.length ? symbol_find(d->p, name) : NULL;
    unsigned bytes = type_bytes(in->type);
    if (!found || found->space != SPACE_PARAM || found->size < bytes || in->immediate > found->size - bytes ||
        (found->value + in->immediate) & (bytes - 1))
        return CUDA_SUCCESS;
    ptx_instruction move = instruction_named("mov.b64", in->line);
    move.operand[0] = in->operand[0];
    ptx_preset preset = {.kind = PRESET_PARAMETER, .type = in->type, .value = found->value + in->immediate};
    CU_TRY(row_for_preset(d->p, preset, &move.operand[1]));
    d->in = move;
    return CUDA_SUCCESS;
}

static CUresult append(parser *p, ptx_instruction in) {
    if (p->kernel->code.count == MAX_INSTRUCTIONS)
        return PTX_INVALID(in.line, "the kernel has more than %d instructions", MAX_INSTRUCTIONS);
    CU_TRY(LIST_RESERVE(p->kernel->code, 1));
    p->kernel->code.items[p->kernel->code.count++] = in;
    return CUDA_SUCCESS;
}

CUresult append_exit(parser *p) {
    return append(p, instruction_named("exit", p->in.next.line));
}

CUresult decode_instruction(parser *p, token mnemonic, const token *guard, bool guard_negated) {
    decoder d = {.p = p, .mnemonic = mnemonic};
    if (!mnemonic_match(mnemonic, &d.in))
        return PTX_UNSUPPORTED(mnemonic.line, "the instruction `%.*s`", QUOTE(mnemonic));
    CU_TRY(read_operands(&d));
    while (!fits_opcode(&d)) {
        d.in.opcode++;
        if (!mnemonic_match(mnemonic, &d.in))
            return refuse_operands(&d);
    }
    const char *letters = ptx_opcodes[d.in.opcode].operands;
    /* `red` shares the handlers of `atom`, which expect a result first. */
    if (strcmp(letters, "mv") == 0)
        d.in.operand[d.rows_bound++] = ROW_SINK;
    for (size_t i = 0; i < d.count; i++)
        CU_TRY(bind_operand(&d, &d.operands[i], letters[i]));
    CU_TRY(fold_parameter_load(&d));
    if (guard) {
        CU_TRY(bind_register(p, (term){.name = *guard}, TYPE_pred, &d.in.guard));
        d.in.guard_flip = guard_negated ? UINT32_MAX : 0;
    }
    return append(p, d.in);
}
