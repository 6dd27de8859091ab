/* Liveness: which registers hold a value that may yet be read. Those that are live at a function's start may
 * be read uninitialised. Those that are dead after a load show which of its bytes are never used. */
#include "ptx/bits.h"
#include "ptx/front/analysis.h"

#include <stdlib.h>

/* These keep the time linear in the code. Past either, every register counts as live. */
enum { MAX_WORDS_PER_INSTRUCTION = 64, MAX_SWEEPS = 16 };

/* A set has a bit for each value. */
typedef struct {
    ptx_function *function;
    size_t words;        /* in a set */
    uint32_t *set_at_pc; /* for each branch target an index in `sets`, and elsewhere 0 */
    uint64_t *sets;      /* what is live at the current instruction, and then at each branch target */
} liveness;

static bool contains(const uint64_t *set, ptx_value value) {
    return set[value / 64] >> value % 64 & 1;
}

static void insert(uint64_t *set, ptx_value value) {
    set[value / 64] |= UINT64_C(1) << value % 64;
}

static void erase(uint64_t *set, ptx_value value) {
    set[value / 64] &= ~(UINT64_C(1) << value % 64);
}

/* True if `set` grew. */
static bool unite(uint64_t *set, const uint64_t *other, size_t words) {
    uint64_t added = 0;
    for (size_t i = 0; i < words; i++) {
        added |= other[i] & ~set[i];
        set[i] |= other[i];
    }
    return added;
}

/* How much of each register is read */

/* `input` points to one of the instruction's own. */
static unsigned bytes_read_from(const ptx_instruction *in, const ptx_value *input, const value_facts *facts) {
    switch (in->opcode) {
    case OP_st:
        return input == &in->address ? sizeof(uint64_t) : type_bytes(in->type);
    case OP_int_to_f32:
    case OP_int_to_f64:
        return type_bytes(in->type);
    case OP_int_to_int:
        return min_size(type_bytes(in->type), type_bytes(in->result_type));
    case OP_and: {
        const value_facts *mask = &facts[input == &in->a ? in->b : in->a];
        return mask->is_literal ? (bit_length(mask->bits) + 7) / 8 : sizeof(uint64_t);
    }
    case OP_unpack: {
        unsigned parts = in->elements, part_bytes = type_bytes(in->type) / parts;
        while (parts && !facts[in->results[parts - 1]].is_read)
            parts--;
        return parts * part_bytes;
    }
    default:
        return sizeof(uint64_t);
    }
}

static void measure_reads(const ptx_function *function, value_facts *facts) {
    const ptx_instruction *code = function->code.items, *end = code + function->code.count;
    for (const ptx_instruction *in = code; in < end; in++)
        for (unsigned i = 0; i < MAX_INPUTS; i++)
            facts[in->inputs[i]].is_read = true;
    for (const ptx_instruction *in = code; in < end; in++)
        for (const ptx_value *input = in->inputs; input < in->inputs + MAX_INPUTS; input++)
            if (*input != VALUE_ZERO)
                facts[*input].bytes_read =
                    max_size(facts[*input].bytes_read, bytes_read_from(in, input, facts));
}

/* No compiler widens a volatile load, or keeps one of which nothing is used, so those stay as they are. */
static void trim_load(ptx_instruction *load, const uint64_t *live, const value_facts *facts) {
    unsigned size = type_bytes(load->type), used = 0;
    for (unsigned i = 0; i < load->elements; i++) {
        ptx_value result = load->results[i];
        if (contains(live, result) && facts[result].bytes_read)
            used = i * size + min_size(size, facts[result].bytes_read);
    }
    if (used && !load->may_poll && (!load->used_bytes || used < load->used_bytes))
        load->used_bytes = used;
}

/* Where each register is live */

static size_t count_targets(const ptx_instruction *in) {
    return in->opcode == OP_brx ? in->targets.count : in->opcode == OP_bra;
}

static uint32_t target_of(const ptx_function *function, const ptx_instruction *in, size_t index) {
    return in->opcode == OP_brx ? function->body->jump_targets.items[in->targets.first + index] : in->target;
}

static uint64_t *set_at(const liveness *self, uint32_t pc) {
    return self->sets + self->set_at_pc[pc] * self->words;
}

static void merge_successors(const liveness *self, const ptx_instruction *in) {
    if (opcode_of(in)->effects & JUMPS && !is_guarded(in))
        memset(self->sets, 0, self->words * sizeof *self->sets);
    for (size_t i = 0; i < count_targets(in); i++)
        unite(self->sets, set_at(self, target_of(self->function, in, i)), self->words);
}

static void step_back(uint64_t *live, const ptx_instruction *in) {
    unsigned effects = opcode_of(in)->effects;
    if (!is_guarded(in)) {
        for (unsigned i = 0; i < MAX_OUTPUTS; i++)
            if (in->outputs[i] != VALUE_SINK)
                erase(live, in->outputs[i]);
        if (effects & WRITES_CARRY)
            erase(live, VALUE_CARRY);
    }
    insert(live, in->guard);
    for (unsigned i = 0; i < MAX_INPUTS; i++)
        if (in->inputs[i] != VALUE_ZERO)
            insert(live, in->inputs[i]);
    if (effects & READS_CARRY)
        insert(live, VALUE_CARRY);
}

/* Goes from the last instruction, a return, to the first. With `facts`, it also trims the loads. True if a
 * set grew. */
static bool sweep(const liveness *self, const value_facts *facts) {
    bool grew = false;
    for (size_t pc = self->function->code.count; pc-- > 0;) {
        ptx_instruction *in = &self->function->code.items[pc];
        merge_successors(self, in);
        if (facts && is_plain_load(in))
            trim_load(in, self->sets, facts);
        step_back(self->sets, in);
        if (self->set_at_pc[pc])
            grew |= unite(set_at(self, pc), self->sets, self->words);
    }
    return grew;
}

/* Gives the number of sets, or 0 if sweeping would take too long. */
static size_t number_targets(const liveness *self) {
    const ptx_function *function = self->function;
    size_t sets = 1, unions = 0, most = function->code.count * MAX_WORDS_PER_INSTRUCTION / self->words;
    for (size_t pc = 0; pc < function->code.count; pc++) {
        const ptx_instruction *in = &function->code.items[pc];
        if ((unions += count_targets(in)) > most)
            return 0;
        for (size_t i = 0; i < count_targets(in); i++)
            if (!self->set_at_pc[target_of(function, in, i)])
                self->set_at_pc[target_of(function, in, i)] = sets++;
    }
    return sets;
}

static bool converges(const liveness *self) {
    for (unsigned i = 0; i < MAX_SWEEPS; i++)
        if (!sweep(self, NULL))
            return true;
    return false;
}

static cupric_status analyse(liveness *self, const value_facts *facts) {
    ptx_body *body = self->function->body;
    size_t sets = number_targets(self);
    if (!(self->sets = calloc(max_size(sets, 1) * self->words, sizeof *self->sets)))
        return FAIL_NO_MEMORY();
    if (sets && converges(self))
        sweep(self, facts);
    else
        memset(self->sets, UINT8_MAX, self->words * sizeof *self->sets);
    for (size_t i = 0; i < body->registers.count; i++)
        if (contains(self->sets, body->registers.items[i].value))
            TRY(APPEND(body->live_in, body->registers.items[i]));
    if (contains(self->sets, VALUE_CARRY))
        TRY(APPEND(body->live_in, (ptx_register){.value = VALUE_CARRY}));
    return CUPRIC_OK;
}

cupric_status liveness_analyse(ptx_function *function, value_facts *facts) {
    measure_reads(function, facts);
    liveness self = {function, function->body->value_count / 64 + 1,
                     calloc(function->code.count, sizeof *self.set_at_pc), NULL};
    cupric_status result = self.set_at_pc ? analyse(&self, facts) : FAIL_NO_MEMORY();
    free(self.set_at_pc);
    free(self.sets);
    return result;
}
