/* cupric_file_load and cupric_file_save: the checks of a whole transfer, and the order of its steps. */
#include "file/api/file.h"

#include <errno.h>

#define UNKNOWN_SIZE UINT64_MAX

typedef struct {
    cupric_transfer_options options;
    transfer_plan plan;
    interruption interruption;
} request;

static cupric_status request_begin(request *self, const cupric_transfer_options *options) {
    *self = (request){0};
    TRY(plan_read_options(options, &self->options));
    self->interruption =
        (interruption){.is_wanted = self->options.should_stop, .argument = self->options.data};
    return CUPRIC_OK;
}

static interruption *interruption_of(request *self) {
    return self->options.should_stop ? &self->interruption : NULL;
}

/* The wait may be long, and a Ctrl-C during it must not be noticed only once the file has been written. */
static cupric_status wait_for_memory(request *self) {
    if (self->options.wait)
        TRY(self->options.wait(self->options.data));
    return interruption_check_now(interruption_of(self));
}

static cupric_status refuse_own_mapping(const request *self, const cupric_file *file, bool is_write) {
    if (self->options.flags & CUPRIC_TRANSFER_NOT_MAPPED)
        return CUPRIC_OK;
    return file_refuse_own_mapping(file, is_write, &self->plan);
}

/* Loading */

/* The files of /proc claim to be empty. They get UNKNOWN_SIZE. */
static cupric_status measure(cupric_file *file, uint64_t *size) {
    size_t count;
    TRY(cupric_file_size(file, size));
    if (*size)
        return CUPRIC_OK;
    TRY(cupric_file_read(file, &(char){0}, 1, 0, &count));
    if (count == 0)
        return CUPRIC_OK;
    /* Another process may have begun to write meanwhile. */
    TRY(cupric_file_size(file, size));
    if (*size == 0)
        *size = UNKNOWN_SIZE;
    return CUPRIC_OK;
}

static cupric_status fail_past_end(const cupric_file *file, extent wanted, uint64_t file_size) {
    return FAIL(CUPRIC_END_OF_FILE, "%s: %zu bytes at offset %llu run past its end, at %llu", file_path(file),
                wanted.size, (unsigned long long)wanted.offset, (unsigned long long)file_size);
}

static cupric_status check_ends(const cupric_file *file, const transfer_plan *plan, uint64_t file_size) {
    for (size_t i = 0; i < plan->count; i++)
        if (plan->extents[i].offset + plan->extents[i].size > file_size)
            return fail_past_end(file, plan->extents[i], file_size);
    return CUPRIC_OK;
}

/* Plans the ranges, or else the rest of the file. */
static cupric_status plan_without_memory(request *self, cupric_file *file) {
    uint64_t file_size, offset = self->options.offset;
    TRY(measure(file, &file_size));
    if (file_size == UNKNOWN_SIZE && !self->options.ranges)
        return FAIL(CUPRIC_INVALID_ARGUMENT,
                    "%s does not report its size, so `into` or `ranges` must give one", file_path(file));
    const cupric_span rest = {.size = offset < file_size ? file_size - offset : 0};
    TRY(plan_lay_out(&self->plan, &self->options, &rest, 1));
    return check_ends(file, &self->plan, file_size);
}

cupric_status cupric_file_load_size(cupric_file *file, const cupric_transfer_options *options, size_t *size) {
    REQUIRE(file);
    REQUIRE(size);
    request self;
    TRY(request_begin(&self, options));
    cupric_status status = plan_without_memory(&self, file);
    if (status == CUPRIC_OK)
        *size = self.plan.size;
    plan_destroy(&self.plan);
    return status;
}

static cupric_status read_extents(request *self, cupric_file *file) {
    for (size_t i = 0; i < self->plan.count; i++) {
        extent next = self->plan.extents[i];
        size_t count;
        TRY(file_read(file, next, interruption_of(self), &count));
        /* The file has shrunk since it was measured, or does not report its size. */
        if (count < next.size)
            return fail_past_end(file, next, next.offset + count);
    }
    return CUPRIC_OK;
}

static cupric_status load(request *self, cupric_file *file, const cupric_span *into, size_t count) {
    uint64_t file_size;
    TRY(plan_lay_out(&self->plan, &self->options, into, count));
    TRY(measure(file, &file_size));
    TRY(check_ends(file, &self->plan, file_size));
    TRY(plan_assign_memory(&self->plan, &self->options, into, count));
    TRY(wait_for_memory(self));
    TRY(refuse_own_mapping(self, file, false));
    return read_extents(self, file);
}

cupric_status cupric_file_load(cupric_file *file, const cupric_span *into, size_t count,
                               const cupric_transfer_options *options) {
    REQUIRE(file);
    if (count)
        REQUIRE(into);
    request self;
    TRY(request_begin(&self, options));
    cupric_status status = load(&self, file, into, count);
    plan_destroy(&self.plan);
    return status;
}

/* Saving */

static bool replaces_file(const request *self) {
    return !self->options.ranges && !plan_has_offset(&self->options);
}

static cupric_status write_and_finish(request *self, cupric_file *file) {
    TRY(refuse_own_mapping(self, file, true));
    for (size_t i = 0; i < self->plan.count; i++)
        TRY(file_write(file, self->plan.extents[i], interruption_of(self)));
    bool flushes = self->options.flags & CUPRIC_TRANSFER_FLUSH;
    if (replaces_file(self))
        return file_commit(file, flushes, interruption_of(self));
    return flushes ? file_flush(file, interruption_of(self)) : CUPRIC_OK;
}

static cupric_status save(request *self, const char *path, const cupric_span *source, size_t count) {
    TRY(plan_lay_out(&self->plan, &self->options, source, count));
    TRY(plan_assign_memory(&self->plan, &self->options, source, count));
    TRY(wait_for_memory(self));
    cupric_file *file;
    unsigned how = replaces_file(self) ? CUPRIC_FILE_REPLACE : CUPRIC_FILE_CREATE;
    TRY(cupric_file_open(path, CUPRIC_FILE_WRITE | how, &file));
    cupric_status status = write_and_finish(self, file);
    /* A failure to close is the later of the two, so the error record describes it. */
    TRY(file_close(file, interruption_of(self)));
    return status;
}

cupric_status cupric_file_save(const char *path, const cupric_span *source, size_t count,
                               const cupric_transfer_options *options, size_t *size) {
    REQUIRE(path);
    if (count)
        REQUIRE(source);
    request self;
    TRY(request_begin(&self, options));
    cupric_status status = save(&self, path, source, count);
    if (status == CUPRIC_OK && size)
        *size = self.plan.size;
    plan_destroy(&self.plan);
    return status;
}
