#include "cpu/code/linker.h"

#include "cpu/code/program.h"
#include "cpu/code/ptx_result.h"
#include "image/cubin.h"
#include "image/image.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_INPUT_BYTES = 256 << 20 };

typedef struct {
    char *text;
    ptx_program alone; /* kept for a unit of a static library, which is linked only if it is needed */
    bool joined;
} unit;

struct linker {
    object base;
    jit_options options;
    pthread_mutex_t lock; /* guards the rest */
    LIST_OF(unit) units;
    size_t text_bytes;       /* of all the units */
    ptx_program so_far;      /* only for noticing a name that is defined twice */
    LIST_OF(void *) outputs; /* the caller may hold any of them until the end */
};

static void drop_units(linker *self, size_t kept) {
    while (self->units.count > kept) {
        unit *dropped = &self->units.items[--self->units.count];
        self->text_bytes -= strlen(dropped->text);
        free(dropped->text);
        ptx_program_clear(&dropped->alone);
    }
}

static void clear_linker(void *self) {
    linker *cleared = self;
    drop_units(cleared, 0);
    ptx_program_clear(&cleared->so_far);
    for (size_t i = 0; i < cleared->outputs.count; i++)
        free(cleared->outputs.items[i]);
    free(cleared->units.items);
    free(cleared->outputs.items);
    pthread_mutex_destroy(&cleared->lock);
}

const object_type linker_type = {"link state", sizeof(linker), CUDA_ERROR_INVALID_HANDLE, NULL, clear_linker};

CUresult linker_create(const jit_options *options, CUlinkState *handle) {
    HELD linker *created = object_create(&linker_type);
    if (!created)
        return CU_NO_MEMORY();
    pthread_mutex_init(&created->lock, NULL);
    created->options = *options;
    CU_TRY(object_publish(created, NULL));
    *handle = created->base.handle;
    return CUDA_SUCCESS;
}

static CUresult add_units(linker *self, const image *source, bool optional) {
    for (size_t cursor = 0;;) {
        CU_TRY_ALLOCATE(LIST_RESERVE(self->units, 1));
        unit *added = &self->units.items[self->units.count];
        *added = (unit){.joined = !optional};
        CU_TRY(image_result(image_next_ptx(source, &cursor, &added->text)));
        if (!added->text)
            return CUDA_SUCCESS;
        self->units.count++;
        self->text_bytes += strlen(added->text);
        if (self->text_bytes > MAX_INPUT_BYTES)
            return CU_FAIL(CUDA_ERROR_INVALID_IMAGE, "the inputs hold more than %d bytes of PTX",
                           MAX_INPUT_BYTES);
        CU_TRY(result_from_ptx(ptx_parse(added->text, &added->alone)));
        if (!optional)
            ptx_program_clear(&added->alone);
    }
}

/* The result of combining units that each parsed on its own. */
static CUresult link_result(CUresult result) {
    if (result == CUDA_SUCCESS || result == CUDA_ERROR_OUT_OF_MEMORY)
        return result;
    return CU_FAIL(CUDA_ERROR_INVALID_SOURCE, "%s", cupric_error_message());
}

static CUresult add_image(linker *self, const image *opened, bool optional) {
    image_choice chosen;
    size_t before = self->units.count;
    CUresult result = image_result(image_choose(opened, PTX_ARCHITECTURE, &chosen));
    if (result == CUDA_SUCCESS)
        result = add_units(self, &chosen.source, optional);
    if (result != CUDA_SUCCESS)
        drop_units(self, before);
    image_choice_clear(&chosen);
    for (size_t i = before; result == CUDA_SUCCESS && !optional && i < self->units.count; i++)
        if ((result = link_result(result_from_ptx(ptx_parse(self->units.items[i].text, &self->so_far)))) !=
            CUDA_SUCCESS)
            ptx_program_clear(&self->so_far);
    return result;
}

typedef struct {
    linker *target;
    bool optional;
    CUresult result;
} host_file;

/* A static library's member that has no usable PTX is skipped. If the link turns out to need it, its names
 * are reported as undefined. */
static bool add_member(void *argument, const image *fatbin) {
    host_file *file = argument;
    CUresult result = add_image(file->target, fatbin, file->optional);
    bool harmless =
        file->optional && result != CUDA_ERROR_OUT_OF_MEMORY && result != CUDA_ERROR_INVALID_IMAGE;
    file->result = harmless ? CUDA_SUCCESS : result;
    return file->result == CUDA_SUCCESS;
}

static CUresult add_input(linker *self, CUjitInputType type, const void *bytes, size_t size) {
    static const image_kind kinds[] = {[CU_JIT_INPUT_CUBIN] = IMAGE_CUBIN,
                                       [CU_JIT_INPUT_PTX] = IMAGE_PTX,
                                       [CU_JIT_INPUT_FATBINARY] = IMAGE_FATBIN};
    if (type == CU_JIT_INPUT_OBJECT || type == CU_JIT_INPUT_LIBRARY) {
        host_file file = {self, type == CU_JIT_INPUT_LIBRARY, CUDA_SUCCESS};
        /* NVIDIA's driver also gives CUDA_ERROR_UNKNOWN for a malformed host file. */
        if ((file.optional ? image_visit_archive : image_visit_object)(bytes, size, add_member, &file) !=
            CUPRIC_OK)
            return CU_FAIL(CUDA_ERROR_UNKNOWN, "%s", cupric_error_message());
        return file.result;
    }
    if (type == CU_JIT_INPUT_NVVM)
        return CU_UNSUPPORTED("the CPU device cannot link LTO-IR: use nvJitLink");
    if ((unsigned)type >= COUNT_OF(kinds))
        return CU_INVALID("%d is not a type of input", (int)type);
    image opened;
    CUresult result = image_result(image_open(bytes, size, &opened));
    if (result == CUDA_SUCCESS && opened.kind == kinds[type])
        return add_image(self, &opened, false);
    return CU_FAIL(CUDA_ERROR_INVALID_IMAGE, "%s",
                   result == CUDA_SUCCESS ? "it is not of the type that the call names"
                                          : cupric_error_message());
}

CUresult linker_add(linker *self, CUjitInputType type, const void *bytes, size_t size, const char *name) {
    pthread_mutex_lock(&self->lock);
    size_t before = self->units.count;
    CUresult result = add_input(self, type, bytes, size);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) { /* so that the same input can be given again */
        drop_units(self, before);
        ptx_program_clear(&self->so_far);
    }
    if (result != CUDA_SUCCESS)
        error_record(result, "%.200s: %s", name ? name : "the input", cupric_error_message());
    jit_report(&self->options, result, NULL);
    pthread_mutex_unlock(&self->lock);
    return result;
}

/* A unit from a static library may need another in turn. */
static CUresult join_units(linker *self, ptx_program *program) {
    for (size_t i = 0; i < self->units.count; i++)
        if (self->units.items[i].joined)
            CU_TRY(result_from_ptx(ptx_parse(self->units.items[i].text, program)));
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t i = 0; i < self->units.count; i++) {
            unit *offered = &self->units.items[i];
            if (offered->joined || !ptx_supplies(&offered->alone, program))
                continue;
            grew = offered->joined = true;
            CU_TRY(result_from_ptx(ptx_parse(offered->text, program)));
        }
    }
    return result_from_ptx(ptx_link(program));
}

static CUresult write_output(linker *self, void **cubin, size_t *size) {
    CU_TRY_ALLOCATE(LIST_RESERVE(self->outputs, 1));
    char **texts = calloc(self->units.count + 1, sizeof *texts);
    if (!texts)
        return CU_NO_MEMORY();
    size_t count = 0;
    for (size_t i = 0; i < self->units.count; i++)
        if (self->units.items[i].joined)
            texts[count++] = self->units.items[i].text;
    if (!count)
        texts[count++] = ".version 8.0 .target sm_90 .address_size 64";
    cupric_status status = cubin_write(texts, count, PTX_ARCHITECTURE, cubin, size);
    free(texts);
    if (status == CUPRIC_OK)
        self->outputs.items[self->outputs.count++] = *cubin;
    return image_result(status);
}

CUresult linker_complete(linker *self, void **cubin, size_t *size) {
    ptx_program program = {0};
    pthread_mutex_lock(&self->lock);
    CUresult result = link_result(join_units(self, &program));
    if (result == CUDA_SUCCESS)
        result = write_output(self, cubin, size);
    jit_report(&self->options, result, &program);
    pthread_mutex_unlock(&self->lock);
    ptx_program_clear(&program);
    return result;
}
