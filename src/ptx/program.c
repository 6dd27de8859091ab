/* Reading from a parsed program, and freeing it. */
#include "ptx/program.h"

#include "ptx/ir.h"

#include <stdlib.h>
#include <string.h>

ptx_origin *ptx_origin_of(const ptx_unit *unit, uint32_t line) {
    size_t low = 0;
    for (size_t high = unit->origins.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (unit->origins.items[middle].ptx_line <= line)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &unit->origins.items[low - 1] : NULL;
}

void ptx_initialise(const ptx_program *program, const ptx_variable *variable, const uint64_t *addresses,
                    unsigned char *bytes) {
    memset(bytes, 0, variable->size);
    if (variable->initial.count)
        memcpy(bytes, variable->initial.items, variable->initial.count);
    for (size_t i = 0; i < variable->relocations.count; i++) {
        const ptx_relocation *part = &variable->relocations.items[i];
        uint64_t address =
            part->of_function ? function_address(program, part->target) : addresses[part->target];
        address = (address + part->addend) >> 8 * part->first_byte;
        memcpy(bytes + part->offset, &address, part->bytes);
    }
}

static void body_destroy(ptx_body *body) {
    if (!body)
        return;
    free(body->registers.items);
    free(body->live_in.items);
    free(body->launch_constants.items);
    free(body->warp_constants.items);
    free(body->frame_constants.items);
    free(body->jump_targets.items);
    free(body->call_slots.items);
    free(body->shared_variables.items);
    map_clear(&body->shared_offsets);
    free(body);
}

void function_clear(ptx_function *function) {
    free(function->name);
    free(function->refusal);
    free(function->parameters.items);
    free(function->code.items);
    body_destroy(function->body);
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
    for (size_t i = 0; program->translations && i < program->functions.count; i++)
        free(program->translations[i]);
    free(program->translations);
    free(program->functions.items);
    free(program->variables.items);
    free(program->units.items);
    free(program->kernels.items);
    map_clear(&program->public_names);
    *program = (ptx_program){0};
}
