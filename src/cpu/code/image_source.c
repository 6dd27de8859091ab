#include "cpu/code/image_source.h"

#include "base/host_memory.h"
#include "image/bytes.h"
#include "image/image.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* How many bytes to probe next, given that the first `size` are readable. Gives `size` when those hold the
 * whole image, or show that it is malformed. */
static size_t bytes_wanted(const void *bytes, size_t size) {
    image opened;
    saved_error before = error_save();
    (void)image_open(bytes, size, &opened);
    error_restore(before);
    if (opened.size < size || opened.size > IMAGE_MAX_SIZE)
        return size;
    return min_size(max_size(opened.size + 1, 2 * size), IMAGE_MAX_SIZE);
}

image_source image_in_memory(const void *bytes) {
    size_t size = 0;
    for (size_t wanted = bytes ? KIB : 0; wanted > size;) {
        size += host_readable_bytes((uintptr_t)bytes + size, wanted - size);
        wanted = size < wanted ? size : bytes_wanted(bytes, size);
    }
    return (image_source){bytes, size, NULL};
}

image_source image_or_wrapper(const void *bytes) {
    enum { POINTER_OFFSET = 8 };
    image_source given = image_in_memory(bytes);
    if (given.size < POINTER_OFFSET + sizeof bytes || !starts_with(bytes, given.size, "\xb1\x43\x62\x46"))
        return given;
    memcpy(&bytes, (const char *)bytes + POINTER_OFFSET, sizeof bytes);
    return image_in_memory(bytes);
}

static CUresult read_whole(int file, const char *path, image_source *source) {
    struct stat status;
    if (fstat(file, &status) != 0)
        return CU_FAIL(CUDA_ERROR_OPERATING_SYSTEM, "cannot examine %.300s: %m", path);
    if (!S_ISREG(status.st_mode))
        return CU_FAIL(CUDA_ERROR_FILE_NOT_FOUND, "%.300s is not a regular file", path);
    if ((size_t)status.st_size >= IMAGE_MAX_SIZE)
        return CU_FAIL(CUDA_ERROR_INVALID_IMAGE, "%.300s is larger than the limit of %zu bytes", path,
                       IMAGE_MAX_SIZE);
    char *bytes = source->owned = malloc(status.st_size + 1);
    if (!bytes)
        return CU_NO_MEMORY();
    source->bytes = bytes;
    while (source->size < (size_t)status.st_size) {
        ssize_t got = read(file, bytes + source->size, status.st_size - source->size);
        if (got == 0)
            break;
        if (got > 0)
            source->size += got;
        else if (errno != EINTR)
            return CU_FAIL(CUDA_ERROR_OPERATING_SYSTEM, "cannot read %.300s: %m", path);
    }
    return CUDA_SUCCESS;
}

CUresult image_from_file(const char *path, image_source *source) {
    *source = (image_source){0};
    CU_REQUIRE(path);
    int file = TEMP_FAILURE_RETRY(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (file < 0)
        return CU_FAIL(CUDA_ERROR_FILE_NOT_FOUND, "cannot open %.300s: %m", path);
    CUresult result = read_whole(file, path, source);
    close(file);
    return result;
}
