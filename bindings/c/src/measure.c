/* What a blob needs, before there is memory to load it into. */
#include "frame.h"
#include "steps.h"

npukit_status npukit_check_blob(const uint8_t *blob, size_t bytes, uint32_t newest) {
    const npukit_status status = check_frame(blob, bytes, newest);
    if (status != NPUKIT_OK) return status;
    for (uint32_t index = 0; index < blob[HEADER_REGION_COUNT]; index++) {
        const uint8_t *row = region_row(blob, index);
        if (is_baked(row) && !fits(word_at(row + REGION_OFFSET), word_at(row + REGION_SIZE), bytes))
            return NPUKIT_BAD_REGION;
    }
    return NPUKIT_OK;
}

static uint64_t with_region(uint64_t used, uint32_t size) {
    return (used + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT + size;
}

/* Shortens `bytes` to the blob's own. */
static npukit_status check_front(const uint8_t *blob, size_t *bytes, uint32_t newest) {
    if (blob == NULL) return NPUKIT_NULL;
    if (*bytes >= HEADER_BYTES) {
        const uint32_t version = word_at(blob + HEADER_VERSION);
        const uint32_t total = word_at(blob + HEADER_TOTAL_BYTES);
        /* The length means nothing in something else than a blob. */
        if (word_at(blob) == BLOB_MAGIC && version - 1 < newest && total < *bytes) *bytes = total;
    }
    return npukit_check_blob(blob, *bytes, newest);
}

static npukit_status add_up(const uint8_t *blob, size_t bytes, npukit_sizes *sizes) {
    uint64_t all = 0;
    uint64_t slow = 0;
    uint32_t fast = 0;
    for (uint32_t index = 0; index < blob[HEADER_REGION_COUNT]; index++) {
        const uint8_t *row = region_row(blob, index);
        const uint32_t size = word_at(row + REGION_SIZE);
        if (is_baked(row)) continue;
        all = with_region(all, size);
        if (index == FAST_REGION) {
            fast = size;
        } else {
            slow = with_region(slow, size);
        }
    }
    if ((size_t)all != all) return NPUKIT_ARENA_TOO_SMALL;
    sizes->blob_bytes = bytes;
    sizes->arena_bytes = (size_t)all;
    sizes->slow_bytes = (size_t)slow;
    sizes->fast_bytes = fast;
    return NPUKIT_OK;
}

npukit_status npukit_model_measure(const void *buffer, size_t buffer_bytes, npukit_sizes *sizes) {
    uint32_t step_count;
    if (sizes == NULL) return NPUKIT_NULL;
    npukit_status status = check_front(buffer, &buffer_bytes, VERSION_STEPS);
    if (status == NPUKIT_OK) status = npukit_check_steps(buffer, &step_count);
    return status != NPUKIT_OK ? status : add_up(buffer, buffer_bytes, sizes);
}

npukit_status npukit_measure(const void *buffer, size_t buffer_bytes, size_t *blob_bytes,
                             size_t *arena_bytes) {
    npukit_sizes sizes;
    npukit_status status = check_front(buffer, &buffer_bytes, VERSION_STREAM);
    if (status == NPUKIT_OK) status = add_up(buffer, buffer_bytes, &sizes);
    if (status != NPUKIT_OK) return status;
    if (blob_bytes != NULL) *blob_bytes = sizes.blob_bytes;
    if (arena_bytes != NULL) *arena_bytes = sizes.arena_bytes;
    return NPUKIT_OK;
}
