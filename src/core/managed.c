/* Advice on managed memory, and moving its pages. */
#include "core/objects.h"

#include <stdlib.h>

static CUdeviceptr address_of(const cupric_buffer *buffer) {
    return (uintptr_t)cupric_buffer_address(buffer);
}

static cupric_status check_managed(const cupric_buffer *buffer) {
    unsigned access;
    int ordinal;
    TRY(cupric_buffer_access(buffer, &access, &ordinal));
    return access & CUPRIC_ACCESS_MANAGED ? driver_use()
                                          : FAIL(CUPRIC_INVALID_ARGUMENT, "the buffer is not managed memory");
}

static cupric_status check_advice(cupric_advice advice) {
    if ((unsigned)advice > CUPRIC_ADVICE_ACCESSED_BY)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "there is no kind of advice %d", (int)advice);
    return CUPRIC_OK;
}

cupric_status cupric_buffer_advise(cupric_buffer *buffer, cupric_advice advice, cupric_location location,
                                   bool holds) {
    static const CUmem_advise codes[][2] = {
        {CU_MEM_ADVISE_UNSET_READ_MOSTLY, CU_MEM_ADVISE_SET_READ_MOSTLY},
        {CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION, CU_MEM_ADVISE_SET_PREFERRED_LOCATION},
        {CU_MEM_ADVISE_UNSET_ACCESSED_BY, CU_MEM_ADVISE_SET_ACCESSED_BY},
    };
    TRY(check_managed(buffer));
    TRY(check_advice(advice));
    /* The driver wants a valid location even where it ignores it. */
    if (advice == CUPRIC_ADVICE_READ_MOSTLY || (advice == CUPRIC_ADVICE_PREFERRED_LOCATION && !holds))
        location = (cupric_location){CUPRIC_LOCATION_HOST, 0};
    if (advice == CUPRIC_ADVICE_ACCESSED_BY && location.kind > CUPRIC_LOCATION_HOST)
        return FAIL(CUPRIC_INVALID_ARGUMENT,
                    "memory is accessed by a device or the host, not by a NUMA node");
    CUmemLocation where;
    TRY(location_for_driver(location, &where));
    size_t size = cupric_buffer_size(buffer);
    return size ? call_cuMemAdvise(address_of(buffer), size, codes[advice][holds], where) : CUPRIC_OK;
}

static cupric_status ask(const cupric_buffer *buffer, CUmem_range_attribute attribute, int *values,
                         size_t count) {
    return call_cuMemRangeGetAttribute(values, count * sizeof *values, attribute, address_of(buffer),
                                       cupric_buffer_size(buffer));
}

static cupric_status ask_accessors(const cupric_buffer *buffer, cupric_location *locations, size_t capacity,
                                   size_t *count) {
    int *ids = calloc(capacity, sizeof *ids);
    if (!ids)
        return FAIL_NO_MEMORY();
    cupric_status status = ask(buffer, CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY, ids, capacity);
    for (size_t i = 0; status == CUPRIC_OK && i < capacity; i++) {
        if (ids[i] >= 0)
            locations[(*count)++] = (cupric_location){CUPRIC_LOCATION_DEVICE, ids[i]};
        else if (ids[i] == CU_DEVICE_CPU)
            locations[(*count)++] = (cupric_location){CUPRIC_LOCATION_HOST, 0};
    }
    free(ids);
    return status;
}

cupric_status cupric_buffer_advice(const cupric_buffer *buffer, cupric_advice advice,
                                   cupric_location *locations, size_t capacity, size_t *count) {
    REQUIRE(locations);
    REQUIRE(count);
    TRY(check_managed(buffer));
    TRY(check_advice(advice));
    *count = 0;
    if (!capacity || !cupric_buffer_size(buffer))
        return CUPRIC_OK;
    if (advice == CUPRIC_ADVICE_ACCESSED_BY)
        return ask_accessors(buffer, locations, capacity, count);
    int answer = 0, id = 0;
    bool is_place = advice == CUPRIC_ADVICE_PREFERRED_LOCATION;
    TRY(ask(buffer,
            is_place ? CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE : CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY,
            &answer, 1));
    if (is_place && answer && answer != CU_MEM_LOCATION_TYPE_HOST)
        TRY(ask(buffer, CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID, &id, 1));
    *locations = (cupric_location){is_place ? (cupric_location_kind)answer : CUPRIC_LOCATION_ANY, id};
    *count = answer != 0;
    return CUPRIC_OK;
}

cupric_status cupric_buffer_prefetch(cupric_buffer *buffer, cupric_location location, cupric_stream *stream) {
    REQUIRE(stream);
    TRY(check_managed(buffer));
    CUmemLocation where;
    TRY(location_for_driver(location, &where));
    size_t size = cupric_buffer_size(buffer);
    RETURN_ON_STREAM(stream, size
                                 ? call_cuMemPrefetchAsync(address_of(buffer), size, where, 0, stream->handle)
                                 : CUPRIC_OK);
}

cupric_status cupric_buffer_discard(cupric_buffer *buffer, cupric_stream *stream) {
    REQUIRE(stream);
    TRY(check_managed(buffer));
    CUdeviceptr address = address_of(buffer);
    size_t size = cupric_buffer_size(buffer);
    RETURN_ON_STREAM(stream,
                     size ? call_cuMemDiscardBatchAsync(&address, &size, 1, 0, stream->handle) : CUPRIC_OK);
}
