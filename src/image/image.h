/* Reading code images. The bytes are untrusted, and need no alignment. Malformed ones give
 * CUPRIC_INVALID_ARGUMENT. */
#ifndef CUPRIC_IMAGE_IMAGE_H
#define CUPRIC_IMAGE_IMAGE_H

#include "image/view.h"

/* Recognises and measures an image, and checks that all its parts lie within `available` bytes. Only what the
 * image claims is read. After a failure, `size` is how far it was found to reach. */
cupric_status image_open(const void *bytes, size_t available, image *opened);

/* What an image offers to one architecture. */
typedef struct {
    image source; /* PTX, or a cubin that carries some */
    image cubin;  /* what a GPU would run; its `bytes` are null if that is made from the PTX */
    void *expanded[2];
} image_choice;

/* `architecture` is 90 for sm_90. CUPRIC_UNSUPPORTED if such a GPU could not load the image, or if it would
 * load code that has no PTX. The caller clears `chosen`, even after a failure. */
cupric_status image_choose(const image *opened, unsigned architecture, image_choice *chosen);
void image_choice_clear(image_choice *chosen);

/* Copies out the next unit of PTX as a string, which the caller frees, or gives null after the last.
 * `*cursor` starts at 0. A cubin has one unit for each of its sources that was built with line information.
 */
cupric_status image_next_ptx(const image *source, size_t *cursor, char **text);

/* Calls `visit` for each fatbin in a host object file, or in all the objects of a static library, until a
 * call gives false. */
typedef bool image_visitor(void *argument, const image *fatbin);
cupric_status image_visit_object(const void *bytes, size_t size, image_visitor *visit, void *argument);
cupric_status image_visit_archive(const void *bytes, size_t size, image_visitor *visit, void *argument);

#endif
