/* Which registers hold a value that may yet be read. At a function's start, those are uninitialised. After a
 * load, the others are surplus. */
#include "ptx/front/analysis.h"
#include "ptx/interp/scalar.h"

#include <stdlib.h>

/* These keep the time linear in the code. Past either, every register counts as live. */
enum { MAX_WORDS_PER_INSTRUCTION = 64, MAX_SWEEPS = 16 };

/* A set has a bit for each row. */
typedef struct {
    ptx_function *function;
    size_t words;        /* in a set */
    uint32_t *set_at_pc; /* an index in `sets`, or 0 where nothing branches to */
    uint64_t *sets;      /* what is live at the instruction in hand, and then at each target */
} liveness;

static bool contains(const uint64_t *set, unsigned row) {
    return set[row / 64] >> row % 64 & 1;
}

static void insert(uint64_t *set, unsigned row) {
    set[row / 64] |= UINT64_C(1) << row % 64;
}

static void erase(uint64_t *set, unsigned row) {
    set[row / 64] &= ~(UINT64_C(1) << row % 64);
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

static bool is_load(const ptx_instruction *in) {
    return in->opcode == OP_ld || in->opcode == OP_ldu || in->opcode == OP_ld_hinted;
}

/* How much of each register is read */

static unsigned bytes_read_from(const ptx_instruction *in, unsigned operand, const row_facts *rows) {
    switch (in->opcode) {
    case OP_st:
    case OP_int_to_f32:
    case OP_int_to_f64:
        return type_bytes(in->type);
    case OP_int_to_int:
        return min_size(type_bytes(in->type), type_bytes(in->result_type));
    case OP_and: {
        const row_facts *mask = &rows[in->operand[operand == 1 ? 2 : 1]];
        return mask->is_constant ? (bit_length(mask->value) + 7) / 8 : sizeof(uint64_t);
    }
    case OP_unpack: {
        unsigned parts = in->elements, part_bytes = type_bytes(in->type) / parts;
        while (parts && !rows[in->operand[parts - 1]].is_read)
            parts--;
        return parts * part_bytes;
    }
    default:
        return sizeof(uint64_t);
    }
}

static void measure_reads(const ptx_function *function, row_facts *rows) {
    const ptx_instruction *code = function->code.items, *end = code + function->code.count;
    for (const ptx_instruction *in = code; in < end; in++) {
        rows[in->base].is_read = true;
        rows[in->base].bytes_read = sizeof(uint64_t);
        for (unsigned i = in->results; i < MAX_ROW_OPERANDS; i++)
            rows[in->operand[i]].is_read = true;
    }
    for (const ptx_instruction *in = code; in < end; in++)
        for (unsigned i = in->results; i < MAX_ROW_OPERANDS; i++) {
            row_facts *source = &rows[in->operand[i]];
            source->bytes_read = max_size(source->bytes_read, bytes_read_from(in, i, rows));
        }
}

/* No compiler widens a volatile load, or keeps one of which nothing is used, so those stay as they are. */
static void trim_load(ptx_instruction *load, const uint64_t *live, const row_facts *rows) {
    unsigned size = type_bytes(load->type), used = 0;
    for (unsigned i = 0; i < load->elements; i++) {
        unsigned row = load->operand[i];
        if (row != ROW_SINK && contains(live, row) && rows[row].bytes_read)
            used = i * size + min_size(size, rows[row].bytes_read);
    }
    if (used && !load->polls && (!load->used_bytes || used < load->used_bytes))
        load->used_bytes = used;
}

/* Where each register is live */

static size_t count_targets(const ptx_instruction *in) {
    return in->opcode == OP_brx ? in->listed : in->opcode == OP_bra;
}

static uint32_t target_of(const ptx_function *function, const ptx_instruction *in, size_t index) {
    return in->opcode == OP_brx ? function->jump_targets.items[in->immediate + index] : in->immediate;
}

static uint64_t *set_at(const liveness *self, uint32_t pc) {
    return self->sets + self->set_at_pc[pc] * self->words;
}

static void gather_successors(const liveness *self, const ptx_instruction *in) {
    bool leaves = count_targets(in) || in->opcode == OP_ret || in->opcode == OP_exit || in->opcode == OP_trap;
    if (leaves && !is_guarded(in))
        memset(self->sets, 0, self->words * sizeof *self->sets);
    for (size_t i = 0; i < count_targets(in); i++)
        unite(self->sets, set_at(self, target_of(self->function, in, i)), self->words);
}

static void step_back(uint64_t *live, const ptx_instruction *in) {
    if (!is_guarded(in)) {
        erase(live, in->second);
        for (unsigned i = 0; i < in->results; i++)
            erase(live, in->operand[i]);
    }
    insert(live, in->guard);
    insert(live, in->base);
    for (unsigned i = in->results; i < MAX_ROW_OPERANDS; i++)
        insert(live, in->operand[i]);
    if (ptx_opcodes[in->opcode].modifiers & MOD_READS_CARRY)
        insert(live, ROW_CARRY);
}

/* Goes from the last instruction, a return, to the first. With `rows`, it also trims the loads. True if a set
 * grew. */
static bool sweep(const liveness *self, const row_facts *rows) {
    bool grew = false;
    for (size_t pc = self->function->code.count; pc-- > 0;) {
        ptx_instruction *in = &self->function->code.items[pc];
        gather_successors(self, in);
        if (rows && is_load(in))
            trim_load(in, self->sets, rows);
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

static cupric_status analyse(liveness *self, const row_facts *rows) {
    ptx_function *function = self->function;
    size_t sets = number_targets(self);
    if (!(self->sets = calloc(max_size(sets, 1) * self->words, sizeof *self->sets)))
        return FAIL_NO_MEMORY();
    if (sets && converges(self))
        sweep(self, rows);
    else
        memset(self->sets, UINT8_MAX, self->words * sizeof *self->sets);
    for (size_t i = 0; i < function->registers.count; i++)
        if (contains(self->sets, function->registers.items[i].row))
            TRY(APPEND(function->unset_registers, function->registers.items[i]));
    if (contains(self->sets, ROW_CARRY))
        TRY(APPEND(function->unset_registers, (ptx_register){.row = ROW_CARRY}));
    return CUPRIC_OK;
}

cupric_status liveness_analyse(ptx_function *function, row_facts *rows) {
    measure_reads(function, rows);
    liveness self = {function, function->row_count / 64 + 1,
                     calloc(function->code.count, sizeof *self.set_at_pc), NULL};
    cupric_status result = self.set_at_pc ? analyse(&self, rows) : FAIL_NO_MEMORY();
    free(self.set_at_pc);
    free(self.sets);
    return result;
}
