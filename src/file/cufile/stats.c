#include "file/cufile/stats.h"

#include "base/clock.h"
#include "file/cufile/session.h"
#include "loader/calls.h"

#include <string.h>

/* Times are summed in nanoseconds, so that transfers of under a microsecond add up. Rates and averages are
 * worked out when they are asked for. */
static CUfileStatsLevel3_t counts;
static uint64_t counting_since;
static bool is_stopped;

static CUfileStatsLevel1_t *const basic = &counts.detailed.basic;

static size_t level(void) {
    return session_settings()->sizes[CUFILE_PARAM_PROFILE_STATS];
}

static bool collects(size_t wanted_level) {
    return session_is_open() && !is_stopped && level() >= wanted_level;
}

static void reset(void) {
    memset(&counts, 0, sizeof counts);
    counting_since = clock_now();
}

void stats_begin_session(void) {
    reset();
    is_stopped = false;
}

bool stats_are_on(void) {
    return collects(1);
}

/* Counting */

static void add(CUfileOpCounter_t *counter, bool is_ok, uint64_t amount) {
    *(is_ok ? &counter->ok : &counter->err) += amount;
}

void stats_count_at(size_t offset, bool is_ok) {
    if (collects(1))
        add((CUfileOpCounter_t *)((char *)basic + offset), is_ok, 1);
}

static CUfilePerGpuStats_t *gpu_of(const memory_info *memory) {
    bool has_row = memory->is_device && (size_t)memory->device < COUNT_OF(counts.per_gpu_stats);
    return has_row && collects(3) ? &counts.per_gpu_stats[memory->device] : NULL;
}

void stats_buffer_added(const memory_info *memory, size_t length, bool is_ok) {
    STATS_COUNT(buf_register_ops, is_ok);
    CUfilePerGpuStats_t *gpu = gpu_of(memory);
    if (gpu) {
        gpu->n_mmap++;
        (*(is_ok ? &gpu->n_mmap_ok : &gpu->n_mmap_err))++;
        gpu->reg_bytes += is_ok ? length : 0;
    }
}

void stats_buffer_removed(const memory_info *memory, size_t length) {
    CUfilePerGpuStats_t *gpu = gpu_of(memory);
    if (gpu) {
        gpu->n_mmap_free++;
        gpu->reg_bytes -= min_size(length, gpu->reg_bytes); /* it may have been registered before a reset */
    }
}

/* The first bin is for sizes under 4 KiB. Each of the others begins at twice the size of the one before. */
static size_t bin_of(size_t size) {
    size_t bin = 0;
    for (size /= 4 * KIB; size && bin + 1 < COUNT_OF(counts.detailed.read_size_kb_hist); size /= 2)
        bin++;
    return bin;
}

static void count_in_detail(const io_request *request) {
    const transfer *transfer = &request->transfer;
    bool is_write = transfer->is_write;
    if (collects(2) && !request->failure)
        (is_write ? counts.detailed.write_size_kb_hist
                  : counts.detailed.read_size_kb_hist)[bin_of(request->done)]++;
    CUfilePerGpuStats_t *gpu = gpu_of(&request->memory);
    if (!gpu)
        return;
#define EITHER(read, write) (*(is_write ? &gpu->write : &gpu->read))
    if (request->failure) {
        EITHER(n_reads_err, n_writes_err)++;
        return;
    }
    size_t edges = (size_t)transfer->offset | transfer->size | (transfer->base + transfer->base_offset);
    EITHER(n_total_reads, n_total_writes)++;
    EITHER(n_posix_reads, n_posix_writes)++;
    EITHER(n_unaligned_reads, n_unaligned_writes) += edges % DIRECT_BLOCK != 0;
    EITHER(read_bytes, writes_bytes) += request->done;
    EITHER(read_duration_us, write_duration_us) += request->nanoseconds;
#undef EITHER
}

void stats_transfer(const io_request *request) {
    if (!collects(1))
        return;
    bool is_write = request->transfer.is_write;
    add(is_write ? &basic->write_ops : &basic->read_ops, !request->failure, 1);
    if (!request->failure) {
        *(is_write ? &basic->write_bytes : &basic->read_bytes) += request->done;
        *(is_write ? &basic->write_lat_sum_us : &basic->read_lat_sum_us) += request->nanoseconds;
    }
    count_in_detail(request);
}

void stats_batch_submitted(size_t entries, uint64_t nanoseconds) {
    if (!collects(1))
        return;
    add(&basic->batch_submit_ops, entries > 0, 1);
    add(&basic->batch_enqueued_ops, true, entries);
    if (entries > 0) {
        basic->batch_submit_lat_sum_us += nanoseconds;
        basic->last_batch_read_bytes = basic->last_batch_write_bytes = 0;
    }
}

void stats_batch_entry(const io_request *request) {
    if (!collects(1))
        return;
    bool is_write = request->transfer.is_write;
    add(&basic->batch_processed_ops, !request->failure, 1);
    if (!request->failure) {
        *(is_write ? &basic->batch_write_bytes : &basic->batch_read_bytes) += request->done;
        *(is_write ? &basic->last_batch_write_bytes : &basic->last_batch_read_bytes) += request->done;
    }
    count_in_detail(request);
}

void stats_batch_completed(uint64_t nanoseconds) {
    if (collects(1)) {
        basic->batch_complete_ops.ok++;
        basic->batch_completion_lat_sum_us += nanoseconds;
    }
}

/* Reporting */

static uint64_t per_second(uint64_t amount, uint64_t nanoseconds) {
    return nanoseconds ? (uint64_t)((double)amount * 1e9 / (double)nanoseconds) : 0;
}

/* `*sum` comes in nanoseconds and leaves in microseconds. */
static void derive_times(uint64_t operations, uint64_t *sum, uint64_t *average, uint64_t *rate) {
    *rate = per_second(operations, *sum);
    *sum /= 1000;
    *average = operations ? *sum / operations : 0;
}

static void derive_basic(CUfileStatsLevel1_t *s) {
    s->read_bw_bytes_per_sec = per_second(s->read_bytes, s->read_lat_sum_us);
    s->write_bw_bytes_per_sec = per_second(s->write_bytes, s->write_lat_sum_us);
    s->batch_read_bw_bytes = per_second(s->batch_read_bytes, s->batch_completion_lat_sum_us);
    s->batch_write_bw_bytes = per_second(s->batch_write_bytes, s->batch_completion_lat_sum_us);
    derive_times(s->read_ops.ok, &s->read_lat_sum_us, &s->read_lat_avg_us, &s->read_ops_per_sec);
    derive_times(s->write_ops.ok, &s->write_lat_sum_us, &s->write_lat_avg_us, &s->write_ops_per_sec);
    derive_times(s->batch_submit_ops.ok, &s->batch_submit_lat_sum_us, &s->batch_submit_lat_avg_us,
                 &s->batch_submit_ops_per_sec);
    derive_times(s->batch_complete_ops.ok, &s->batch_completion_lat_sum_us, &s->batch_completion_lat_avg_us,
                 &s->batch_complete_ops_per_sec);
    /* cuFile counts the entries that take its POSIX path separately. Here all of them do. */
    s->batch_total_submit_ops = s->batch_submit_ops;
    s->batch_posix_enqueued_ops = s->batch_enqueued_ops;
    s->batch_posix_processed_ops = s->batch_processed_ops;
}

static void derive_gpu(CUfilePerGpuStats_t *gpu, uint64_t elapsed) {
    gpu->read_bw_bytes_per_sec = per_second(gpu->read_bytes, gpu->read_duration_us);
    gpu->write_bw_bytes_per_sec = per_second(gpu->writes_bytes, gpu->write_duration_us);
    gpu->read_utilization = min_size(100 * gpu->read_duration_us / elapsed, 100);
    gpu->write_utilization = min_size(100 * gpu->write_duration_us / elapsed, 100);
    gpu->read_duration_us /= 1000;
    gpu->write_duration_us /= 1000;
}

/* Each level's struct begins with that of the level below. */
static CUfileError_t report(size_t wanted_level, void *stats, size_t size) {
    TRY_CUFILE(session_require_open());
    if (!stats)
        return REFUSE_NULL(stats);
    if (level() < wanted_level)
        return REFUSE(CU_FILE_INVALID_VALUE, "the statistics level is %zu, and these need %zu", level(),
                      wanted_level);
    CUfileStatsLevel3_t derived;
    memcpy(&derived, &counts, sizeof derived);
    derive_basic(&derived.detailed.basic);
    for (size_t i = 0; i < COUNT_OF(derived.per_gpu_stats); i++)
        derive_gpu(&derived.per_gpu_stats[i], clock_now() - counting_since + 1);
    memcpy(stats, &derived, size);
    return SUCCESS;
}

/* Fills in the number of GPUs and their UUIDs, which needs no context. Without a driver in the process there
 * are no GPUs. */
static void identify_gpus(CUfileStatsLevel3_t *stats) {
    int count;
    if (!loader_driver_is_present() || call_cuDeviceGetCount(&count) != CUPRIC_OK)
        return;
    stats->num_gpus = (uint32_t)min_size((size_t)count, COUNT_OF(stats->per_gpu_stats));
    CUuuid uuid;
    for (uint32_t i = 0; i < stats->num_gpus; i++)
        if (call_cuDeviceGetUuid(&uuid, (CUdevice)i) == CUPRIC_OK)
            memcpy(stats->per_gpu_stats[i].uuid, &uuid, sizeof uuid);
}

CUfileError_t cupric__cuFileGetStatsL1(CUfileStatsLevel1_t *stats) {
    return LOCKED(report(1, stats, sizeof *stats));
}

CUfileError_t cupric__cuFileGetStatsL2(CUfileStatsLevel2_t *stats) {
    return LOCKED(report(2, stats, sizeof *stats));
}

CUfileError_t cupric__cuFileGetStatsL3(CUfileStatsLevel3_t *stats) {
    TRY_CUFILE(LOCKED(report(3, stats, sizeof *stats)));
    identify_gpus(stats);
    return SUCCESS;
}

/* Control */

static CUfileError_t set_level(int chosen) {
    const setting *row = setting_for(SETTING_SIZE, CUFILE_PARAM_PROFILE_STATS);
    if (settings_put_number(session_settings(), row, (size_t)chosen) != CUPRIC_OK)
        return REFUSE(CU_FILE_INVALID_VALUE, "the statistics level must be from 0 to %zu, not %d", row->most,
                      chosen);
    return SUCCESS;
}

static CUfileError_t set_stopped(bool stops) {
    TRY_CUFILE(session_require_open());
    is_stopped = stops;
    return SUCCESS;
}

CUfileError_t cupric__cuFileSetStatsLevel(int level) {
    return LOCKED(set_level(level));
}

CUfileError_t cupric__cuFileGetStatsLevel(int *level_p) {
    if (!level_p)
        return REFUSE_NULL(level);
    session_lock();
    *level_p = (int)level();
    return session_unlock_after(SUCCESS);
}

CUfileError_t cupric__cuFileStatsStart(void) {
    return LOCKED(set_stopped(false));
}

CUfileError_t cupric__cuFileStatsStop(void) {
    return LOCKED(set_stopped(true));
}

CUfileError_t cupric__cuFileStatsReset(void) {
    session_lock();
    reset();
    return session_unlock_after(session_require_open());
}
