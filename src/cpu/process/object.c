#include "cpu/process/object.h"

#include "base/map.h"
#include "cpu/process/state.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Guards `published_objects`, and each object's `published` and links. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static word_map published_objects;

void *object_create(const object_type *type) {
    /* Far from the small numbers that name default streams, or that a mistake is likely to produce. */
    static atomic_uintptr_t next_handle = UINT64_C(0xc0de00000000);
    object *created = calloc(1, type->size);
    if (created) {
        created->type = type;
        created->handle = (void *)atomic_fetch_add(&next_handle, 16);
        atomic_init(&created->references, 1);
    }
    return created;
}

void *object_retain(void *self) {
    refcount_retain(&((object *)self)->references);
    return self;
}

void object_release(void *self) {
    for (object *released = self; released && refcount_release(&released->references);) {
        object *owner = released->owner;
        if (released->type->clear)
            released->type->clear(released);
        free(released);
        released = owner;
    }
}

void object_release_variable(void *variable) {
    void *self;
    memcpy(&self, variable, sizeof self);
    object_release(self);
}

static CUresult publish_locked(object *self, object *owner) {
    if (owner && !owner->published)
        return CU_FAIL(owner->type->unknown, "the %s was destroyed during the call", owner->type->name);
    if (map_put(&published_objects, (uintptr_t)self->handle, (uintptr_t)self) != CUPRIC_OK)
        return CU_NO_MEMORY();
    object_retain(self);
    self->published = true;
    if (owner) {
        self->owner = object_retain(owner);
        self->next = owner->first_owned;
        if (self->next)
            self->next->previous = self;
        owner->first_owned = self;
    }
    return CUDA_SUCCESS;
}

CUresult object_publish(void *self, void *owner) {
    pthread_mutex_lock(&lock);
    CUresult result = publish_locked(self, owner);
    pthread_mutex_unlock(&lock);
    return result;
}

static bool unpublish(object *self) {
    pthread_mutex_lock(&lock);
    bool was_published = self->published;
    if (was_published) {
        self->published = false;
        map_remove(&published_objects, (uintptr_t)self->handle);
        if (self->next)
            self->next->previous = self->previous;
        if (self->previous)
            self->previous->next = self->next;
        else if (self->owner)
            ((object *)self->owner)->first_owned = self->next;
    }
    pthread_mutex_unlock(&lock);
    return was_published;
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): the analyser does not count references. */
static object *retain_first_owned(object *self) {
    pthread_mutex_lock(&lock);
    object *owned = self->first_owned ? object_retain(self->first_owned) : NULL;
    pthread_mutex_unlock(&lock);
    return owned;
}

bool object_withdraw(void *self) {
    object *withdrawn = self;
    if (!unpublish(withdrawn))
        return false;
    for (object *owned; (owned = retain_first_owned(withdrawn)) != NULL; object_release(owned))
        object_withdraw(owned);
    if (withdrawn->type->on_withdraw)
        withdrawn->type->on_withdraw(withdrawn);
    object_release(withdrawn);
    return true;
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */

void *object_find(const object_type *type, const void *handle) {
    pthread_mutex_lock(&lock);
    object *found = handle ? (object *)map_get(&published_objects, (uintptr_t)handle) : NULL;
    found = found && found->type == type ? object_retain(found) : NULL;
    pthread_mutex_unlock(&lock);
    return found;
}

static CUresult unknown(const object_type *type, const void *handle) {
    return CU_FAIL(type->unknown, "handle %p names no %s: it was destroyed, or never existed", handle,
                   type->name);
}

CUresult object_acquire(const object_type *type, const void *handle, void *found) {
    CU_TRY(process_check_initialised());
    void *self = object_find(type, handle);
    memcpy(found, &self, sizeof self);
    return self ? CUDA_SUCCESS : unknown(type, handle);
}

CUresult object_destroy(const object_type *type, const void *handle) {
    HELD object *self = NULL;
    CU_TRY(object_acquire(type, handle, &self));
    return object_withdraw(self) ? CUDA_SUCCESS : unknown(type, handle);
}
