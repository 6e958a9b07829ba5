/* Checks a blob's frame, and gives each region an address. It is inline because a program links
 * either `npukit_load` or `npukit_model_load`, and each is smallest with a copy of its own. */
#ifndef NPUKIT_FRAME_H
#define NPUKIT_FRAME_H

#include "blob.h"

#define FNV_OFFSET_BASIS UINT32_C(0x811C9DC5)
#define FNV_PRIME UINT32_C(0x01000193)

/* Compares the header words that the checksum misses with the manifest's copy of them. The region
 * count is one of those words, so the manifest is sought wherever a table could end. */
static inline bool matches_its_copy(const uint8_t *blob, size_t bytes) {
    for (size_t index = 0; index <= MAX_REGIONS; index++) {
        const uint8_t *copy = region_row(blob, index);
        if ((size_t)(copy - blob) + HEADER_BYTES > bytes) break;
        if (word_at(copy) != MANIFEST_MAGIC) continue;
        for (size_t at = HEADER_REGION_COUNT; at < HEADER_CHECKSUM; at++) {
            if (blob[at] != copy[at]) return false;
        }
        break;
    }
    return true;
}

/* Everything but the regions themselves, in a blob whose version is at most `newest`. */
static inline npukit_status check_frame(const uint8_t *blob, size_t bytes, uint32_t newest) {
    if (bytes < HEADER_BYTES) return NPUKIT_TOO_SHORT;
    if (word_at(blob) != BLOB_MAGIC) return NPUKIT_BAD_MAGIC;
    if (word_at(blob + HEADER_VERSION) - 1 >= newest) return NPUKIT_BAD_VERSION;
    if (word_at(blob + HEADER_TOTAL_BYTES) != bytes) return NPUKIT_BAD_LENGTH;

    const size_t count = word_at(blob + HEADER_REGION_COUNT);
    if (count > MAX_REGIONS) return NPUKIT_TOO_MANY_REGIONS;
    if (HEADER_BYTES + REGION_BYTES * count > bytes) return NPUKIT_BAD_TABLE;

    const uint32_t stream_bytes = word_at(blob + HEADER_STREAM_BYTES);
    if (stream_bytes == 0) return NPUKIT_EMPTY_STREAM;
    if (!fits(word_at(blob + HEADER_STREAM_OFFSET), stream_bytes, bytes)) return NPUKIT_BAD_STREAM;

    uint32_t hash = FNV_OFFSET_BASIS;
    for (size_t at = HEADER_BYTES; at < bytes; at++) hash = (hash ^ blob[at]) * FNV_PRIME;
    if (hash != word_at(blob + HEADER_CHECKSUM)) return NPUKIT_BAD_CHECKSUM;
    return matches_its_copy(blob, bytes) ? NPUKIT_OK : NPUKIT_BAD_HEADER;
}

/* Completes a job whose frame has passed. Runtime region `skipped` gets no address. */
static inline npukit_status place(npukit_job *job, uint8_t *arena, size_t arena_bytes,
                                  uint32_t skipped) {
    const uint8_t *blob = job->blob;
    const uint32_t count = blob[HEADER_REGION_COUNT];
    size_t used = 0;
    for (uint32_t index = 0; index < count; index++) {
        const uint8_t *row = region_row(blob, index);
        const uint32_t size = word_at(row + REGION_SIZE);
        if (is_baked(row)) {
            const uint32_t offset = word_at(row + REGION_OFFSET);
            if (!fits(offset, size, job->blob_bytes)) return NPUKIT_BAD_REGION;
            job->bases[index] = (uint8_t *)(uintptr_t)(blob + offset);
        } else if (index != skipped) {
            used = next_aligned(arena, used);
            if (!fits(used, size, arena_bytes)) return NPUKIT_ARENA_TOO_SMALL;
            job->bases[index] = arena + used;
            used += size;
        }
    }
    job->stream = blob + word_at(blob + HEADER_STREAM_OFFSET);
    job->stream_bytes = word_at(blob + HEADER_STREAM_BYTES);
    job->region_count = count;
    return NPUKIT_OK;
}

#endif
