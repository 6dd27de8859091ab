#include "core/objects.h"
#include "image/image.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *cupric_code_kind_name(cupric_code_kind kind) {
    static const char *const names[] = {"cubin", "ptx", "fatbin", "ltoir", "object", "library"};
    return (unsigned)kind < COUNT_OF(names) ? names[kind] : NULL;
}

cupric_status code_start(cupric_code_kind kind, const char *name, cupric_code **code) {
    if (!cupric_code_kind_name(kind))
        return FAIL(CUPRIC_INVALID_ARGUMENT, "there is no kind of code %d", (int)kind);
    cupric_code *made = calloc(1, sizeof *made);
    if (!made || !(made->name = strdup(name && *name ? name : "unnamed"))) {
        free(made);
        return FAIL_NO_MEMORY();
    }
    made->references = 1;
    made->kind = kind;
    *code = made;
    return CUPRIC_OK;
}

cupric_status code_add_name(cupric_code *code, const char *expression, const char *symbol) {
    lowered_name *names = realloc(code->names, (code->name_count + 1) * sizeof *names);
    if (!names)
        return FAIL_NO_MEMORY();
    code->names = names;
    lowered_name *added = &names[code->name_count++];
    *added = (lowered_name){strdup(expression), strdup(symbol)};
    return added->expression && added->symbol ? CUPRIC_OK : FAIL_NO_MEMORY();
}

/* With room for `size` bytes. */
static cupric_status allocate(cupric_code_kind kind, size_t size, const char *name, cupric_code **code) {
    /* The driver reads the bytes of a whole header before it checks that the image has one. */
    enum { PADDING = 64 };
    TRY(code_start(kind, name, code));
    if (((*code)->data = calloc(size + PADDING, 1)))
        return CUPRIC_OK;
    cupric_code_release(*code);
    return FAIL_NO_MEMORY();
}

/* Editors put one at the start of a text, and neither the compilers nor the driver take it. */
static cupric_status drop_byte_order_mark(cupric_code *code) {
    static const char mark[] = BYTE_ORDER_MARK;
    if (memcmp(code->data, "\xff\xfe", 2) == 0 || memcmp(code->data, "\xfe\xff", 2) == 0)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "\"%s\" is UTF-16 text; save it as UTF-8", code->name);
    code->had_byte_order_mark = memcmp(code->data, mark, strlen(mark)) == 0;
    if (code->had_byte_order_mark) {
        memmove(code->data, code->data + strlen(mark), code->size);
        code->size -= strlen(mark);
    }
    return CUPRIC_OK;
}

/* Gives the code to the caller if it has been filled, and releases it if not. */
static cupric_status finish(cupric_code *made, cupric_status status, cupric_code **code) {
    if (status == CUPRIC_OK && (status = drop_byte_order_mark(made)) == CUPRIC_OK)
        *code = made;
    else
        cupric_code_release(made);
    return status;
}

cupric_status cupric_code_create(cupric_code_kind kind, const void *data, size_t size, const char *name,
                                 cupric_code **code) {
    REQUIRE(data);
    REQUIRE(code);
    if (size > PTRDIFF_MAX)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "%zu bytes of code are too many", size);
    cupric_code *made;
    TRY(allocate(kind, size, name, &made));
    memcpy(made->data, data, size);
    made->size = size;
    return finish(made, CUPRIC_OK, code);
}

static cupric_status read_up_to(size_t size, cupric_code *code) {
    int file = TEMP_FAILURE_RETRY(open(code->name, O_RDONLY | O_CLOEXEC));
    if (file < 0)
        return FAIL_SYSTEM(errno, "%s", code->name);
    cupric_status status = CUPRIC_OK;
    for (ssize_t count = -1; count && code->size < size && status == CUPRIC_OK;) {
        count = read(file, code->data + code->size, size - code->size);
        if (count >= 0)
            code->size += count;
        else if (errno != EINTR)
            status = FAIL_SYSTEM(errno, "%s", code->name);
    }
    close(file);
    return status;
}

cupric_status code_read_file(cupric_code_kind kind, const char *path, cupric_code **contents) {
    struct stat facts;
    *contents = NULL;
    if (stat(path, &facts) != 0)
        return FAIL_SYSTEM(errno, "%s", path);
    if (!S_ISREG(facts.st_mode) || (size_t)facts.st_size > IMAGE_MAX_SIZE)
        return CUPRIC_OK;
    cupric_code *made;
    TRY(allocate(kind, facts.st_size, path, &made));
    return finish(made, read_up_to(facts.st_size, made), contents);
}

cupric_status cupric_code_open(cupric_code_kind kind, const char *path, cupric_code **code) {
    REQUIRE(path);
    REQUIRE(code);
    return *path ? code_start(kind, path, code)
                 : FAIL(CUPRIC_INVALID_ARGUMENT, "the path of the code is empty");
}

cupric_code *cupric_code_retain(cupric_code *code) {
    refcount_retain(&code->references);
    return code;
}

static void destroy_signatures(signature_table *table) {
    if (table)
        signatures_clear(table);
    free(table);
}

void cupric_code_release(cupric_code *code) {
    if (!code || !refcount_release(&code->references))
        return;
    if (code->library)
        RELEASE(code_unload(code));
    for (size_t i = 0; i < code->name_count; i++) {
        free(code->names[i].expression);
        free(code->names[i].symbol);
    }
    cupric_code_release(code->file_contents);
    destroy_signatures(code->signatures);
    free(code->names);
    free(code->data);
    free(code->name);
    free(code->log);
    free(code);
}

cupric_status code_check(const cupric_code *code) {
    if (!code->data)
        return access(code->name, R_OK) == 0 ? CUPRIC_OK : FAIL_SYSTEM(errno, "%s", code->name);
    /* The driver takes no size, and trusts the sizes in the headers of these two kinds. */
    bool is_binary =
        code->size >= 4 && (!memcmp(code->data, "\177ELF", 4) || !memcmp(code->data, "\x50\xed\x55\xba", 4));
    image opened;
    if (code->kind <= CUPRIC_CODE_FATBIN && is_binary && code->size < IMAGE_MAX_SIZE &&
        image_open(code->data, code->size, &opened) == CUPRIC_INVALID_ARGUMENT)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "the %s \"%s\" is damaged: %s",
                    cupric_code_kind_name(code->kind), code->name, cupric_error_message());
    return CUPRIC_OK;
}

cupric_status code_add_signatures(const cupric_code *code, unsigned architecture, signature_table *table) {
    const cupric_code *held = code->file_contents ? code->file_contents : code;
    if (!held->data)
        return CUPRIC_OK;
    bool is_for_host = code->kind == CUPRIC_CODE_OBJECT || code->kind == CUPRIC_CODE_LIBRARY;
    return (is_for_host ? signatures_add_host_file : signatures_add_image)(table, held->data, held->size,
                                                                           architecture);
}

cupric_status code_signatures(cupric_code *code, const signature_table **table) {
    if (!code->signatures) {
        cupric_device *device;
        TRY(cupric_device_current(&device));
        signature_table *made = calloc(1, sizeof *made), *none = NULL;
        cupric_status status =
            made ? code_add_signatures(code, cupric_device_arch(device), made) : FAIL_NO_MEMORY();
        if (status == CUPRIC_OK)
            signatures_sort(made);
        if (status != CUPRIC_OK || !atomic_compare_exchange_strong(&code->signatures, &none, made))
            destroy_signatures(made);
        TRY(status);
    }
    *table = code->signatures;
    return CUPRIC_OK;
}

cupric_code_kind cupric_code_kind_of(const cupric_code *code) {
    return code->kind;
}

const void *cupric_code_data(const cupric_code *code) {
    return code->data;
}

size_t cupric_code_size(const cupric_code *code) {
    return code->size;
}

const char *cupric_code_log(const cupric_code *code) {
    return code->log ? code->log : "";
}

const char *cupric_code_symbol(const cupric_code *code, const char *name) {
    for (size_t i = 0; i < code->name_count; i++)
        if (strcmp(code->names[i].expression, name) == 0)
            return code->names[i].symbol;
    return name;
}
