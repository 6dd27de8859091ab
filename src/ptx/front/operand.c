/* Binding operands to values, as their roles in opcodes.h say. */
#include "ptx/front/operand.h"

cupric_status refuse_operands(const decoder *d) {
    return PTX_UNSUPPORTED(d->mnemonic.line, "`%.*s` with these operands", QUOTE(d->mnemonic));
}

bool operand_fits(const decoder *d, const operand *given, const ptx_role *role) {
    switch (role->syntax) {
    case AS_ADDRESS:
    case AS_GLOBAL_ADDRESS:
    case AS_SHARED_ADDRESS:
        return given->form == FORM_ADDRESS;
    case AS_VECTOR:
        return (given->form == FORM_PLAIN || given->form == FORM_VECTOR) && given->count == d->in.elements;
    case AS_PARTS:
        return given->form == FORM_VECTOR && (given->count == 2 || given->count == 4) &&
               given->count <= type_bytes(d->in.type);
    case AS_PAIR:
        return given->form == FORM_PLAIN || given->form == FORM_PAIR;
    case AS_NEGATABLE:
        return given->form == FORM_PLAIN || given->form == FORM_NEGATED;
    default:
        return given->form == FORM_PLAIN;
    }
}

static bool find_special_register(token name, ptx_constant *constant) {
#define X(name, has_axes) {"%" #name, has_axes},
    static const struct {
        const char *name;
        bool has_axes;
    } specials[] = {PTX_SPECIALS(X)};
#undef X
    *constant = (ptx_constant){.kind = CONSTANT_LITERAL, .bits = PTX_WARP_SIZE};
    if (token_is(name, "WARP_SZ"))
        return true;
    const char *end = name.text + name.length;
    bool has_axis = name.length > 2 && end[-2] == '.' && end[-1] >= 'x' && end[-1] <= 'z';
    name.length -= has_axis ? 2 : 0;
    for (size_t i = 0; i < COUNT_OF(specials); i++)
        if (token_is(name, specials[i].name) && has_axis == specials[i].has_axes) {
            *constant =
                (ptx_constant){.kind = CONSTANT_SPECIAL, .index = i, .axis = has_axis ? end[-1] - 'x' : 0};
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

cupric_status bind_register(parser *p, term given, ptx_type type, ptx_value *value) {
    uint32_t member, line = given.name.line;
    const symbol *found = symbol_resolve(p, given.name, &member);
    if (!found)
        return PTX_INVALID(line, "`%.*s` is not declared", QUOTE(given.name));
    if ((found->kind != SYMBOL_REGISTER && found->kind != SYMBOL_REGISTER_RANGE) || given.number.bits)
        return PTX_INVALID(line, "expected a register alone, at `%.*s`", QUOTE(given.name));
    if ((found->type == TYPE_pred) != (type == TYPE_pred) || type_bytes(found->type) < type_bytes(type))
        return PTX_INVALID(line, "register `%.*s` has the wrong type for its place", QUOTE(given.name));
    return value_for_register(p, found, member, value);
}

static cupric_status bind_output(decoder *d, term given, ptx_type type, ptx_value *value) {
    if (!given.name.length)
        return PTX_INVALID(d->in.line, "the result of `%.*s` must go to a register", QUOTE(d->mnemonic));
    *value = VALUE_SINK;
    return token_is(given.name, "_") ? CUPRIC_OK : bind_register(d->p, given, type, value);
}

static cupric_status bind_undeclared(decoder *d, term given, ptx_type type, ptx_value *value) {
    static const char *const clocks[] = {"%clock", "%clock64", "%globaltimer", "%globaltimer_lo"};
    ptx_constant constant;
    if (!given.number.bits && find_special_register(given.name, &constant)) {
        d->p->function.body->uses_reserved_shared |= token_is(given.name, "%reserved_smem_offset_1");
        /* Cooperative groups read the address of the grid's barrier from this. */
        if (token_is(given.name, "%envreg1"))
            d->p->function.grid_sync_line = d->in.line;
        return value_for_constant(d->p, constant, value);
    }
    for (size_t i = 0; i < COUNT_OF(clocks); i++)
        if (token_is(given.name, clocks[i])) {
            d->reads_clock = true;
            *value = VALUE_CLOCK;
            return CUPRIC_OK;
        }
    if (is_other_special_register(given.name))
        return PTX_UNSUPPORTED(d->in.line, "the special register `%.*s`", QUOTE(given.name));
    return bind_register(d->p, given, type, value);
}

static cupric_status bind_input(decoder *d, term given, ptx_type type, ptx_value *value) {
    if (!given.name.length) {
        ptx_constant constant = {.kind = CONSTANT_LITERAL};
        TRY(literal_bits(given.number, type, d->in.line, &constant.bits));
        return value_for_constant(d->p, constant, value);
    }
    uint32_t member;
    const symbol *found = symbol_resolve(d->p, given.name, &member);
    if (!found)
        return bind_undeclared(d, given, type, value);
    if (found->kind != SYMBOL_FUNCTION && found->kind != SYMBOL_VARIABLE)
        return bind_register(d->p, given, type, value);
    if (type_bytes(type) < (space_has_window(found->space) ? 4 : 8))
        return refuse_operands(d);
    if (found->kind == SYMBOL_VARIABLE)
        return value_for_address(d->p, found, given.number.bits, value);
    d->p->program->functions.items[found->index].body->address_taken = true;
    return value_for_constant(d->p, (ptx_constant){.kind = CONSTANT_FUNCTION, .index = found->index}, value);
}

static cupric_status resolve_space(decoder *d, const symbol *variable, bool modifies) {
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
    TRY(resolve_space(d, variable, modifies));
    TRY(literal_bits(given.number, TYPE_u64, in->line, &in->offset));
    /* Each frame constant is set at every call, so all accesses share the one for the frame's start. */
    uint64_t in_frame = variable && variable->space == SPACE_LOCAL ? variable->offset : 0;
    in->offset += in_frame;
    if (variable)
        return value_for_address(d->p, variable, -in_frame, &in->address);
    if (!given.name.length)
        return CUPRIC_OK;
    return bind_register(d->p, (term){.name = given.name}, space_has_window(in->space) ? TYPE_b32 : TYPE_b64,
                         &in->address);
}

static cupric_status bind_global_address(decoder *d, term given) {
    TRY(bind_address(d, given, false));
    d->in.space = SPACE_GLOBAL;
    return CUPRIC_OK;
}

static cupric_status bind_shared_address(decoder *d, term given) {
    TRY(bind_input(d, (term){.name = given.name}, TYPE_b32, &d->in.shared_address));
    return bind_input(d, (term){.number = given.number}, TYPE_u32, &d->in.shared_offset);
}

static cupric_status bind_label(decoder *d, term given) {
    if (!given.name.length || given.number.bits)
        return PTX_INVALID(d->in.line, "`%.*s` needs a label", QUOTE(d->mnemonic));
    return APPEND(d->p->branches, ((unresolved_branch){given.name, d->p->function.code.count, false}));
}

static cupric_status bind_jump_table(decoder *d, term given) {
    const symbol *table = given.name.length ? symbol_find(d->p, given.name) : NULL;
    if (!table || table->kind != SYMBOL_JUMP_TABLE)
        return PTX_INVALID(d->in.line, "`%.*s` needs a list of .branchtargets", QUOTE(d->mnemonic));
    d->in.targets = (ptx_range){table->first_target, table->size};
    return CUPRIC_OK;
}

static ptx_type type_by_rule(const ptx_instruction *in, ptx_type_rule rule) {
    unsigned bytes = type_bytes(in->type);
    switch (rule) {
    case OF_TYPE:
        return in->type;
    case OF_WIDE:
        return bytes == 2 ? TYPE_u32 : TYPE_u64;
    case OF_PART:
        if (bytes == in->elements)
            return TYPE_b8;
        return bytes == 2 * in->elements ? TYPE_b16 : TYPE_b32;
    case OF_U32:
        return TYPE_u32;
    case OF_U64:
        return TYPE_u64;
    case OF_PRED:
        return TYPE_pred;
    default:
        return in->result_type;
    }
}

static ptx_value *field_of(ptx_instruction *in, const ptx_role *role) {
    return (ptx_value *)((char *)in + role->field);
}

static cupric_status bind_values(decoder *d, const operand *given, const ptx_role *role) {
    if (role->syntax == AS_BARRIER && !given->terms[0].name.length &&
        given->terms[0].number.bits >= BARRIER_COUNT)
        return PTX_INVALID(d->in.line, "barriers are numbered from 0 to %d", BARRIER_COUNT - 1);
    if (role->syntax == AS_PARTS)
        d->in.elements = given->count;
    d->in.predicate_negated |= given->form == FORM_NEGATED;
    ptx_type type = type_by_rule(&d->in, role->type_rule);
    ptx_value *values = field_of(&d->in, role);
    if (given->form == FORM_PAIR) {
        TRY(bind_output(d, given->terms[0], type, values));
        return bind_output(d, given->terms[1], TYPE_pred, &d->in.predicate_result);
    }
    for (size_t i = 0; i < given->count; i++)
        TRY((role->direction == ROLE_INPUT ? bind_input : bind_output)(d, given->terms[i], type, &values[i]));
    return CUPRIC_OK;
}

cupric_status bind_operand(decoder *d, const operand *given, const ptx_role *role) {
    switch (role->syntax) {
    case AS_IMPLIED_ONE:
        return value_for_constant(d->p, (ptx_constant){.kind = CONSTANT_LITERAL, .bits = 1},
                                  field_of(&d->in, role));
    case AS_ADDRESS:
        /* Even an mbarrier that is only tested must lie in memory that can be written. */
        return bind_address(d, given->terms[0], opcode_of(&d->in)->effects & (STORES | SYNCHRONISES));
    case AS_GLOBAL_ADDRESS:
        return bind_global_address(d, given->terms[0]);
    case AS_SHARED_ADDRESS:
        return bind_shared_address(d, given->terms[0]);
    case AS_LABEL:
        return bind_label(d, given->terms[0]);
    case AS_JUMP_TABLE:
        return bind_jump_table(d, given->terms[0]);
    default:
        return bind_values(d, given, role);
    }
}
