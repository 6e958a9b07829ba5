/* Checks the tensor manifest, and the records that it shares with the step table. */
#include "blob.h"

static bool is_utf8(const uint8_t *text, const uint8_t *end) {
    while (text < end) {
        uint32_t point = *text++;
        if (point < 0x80) continue;
        if (point < 0xC2) return false;
        const uint32_t more = point < 0xE0 ? 1 : point < 0xF0 ? 2 : 3;
        point &= 0x7FU >> more;
        /* The NUL at `end` is no continuation, so this stops there. */
        for (uint32_t left = more; left > 0; left--) {
            if (*text >> 6 != 2) return false;
            point = point << 6 | (*text++ & 0x3FU);
        }
        const bool is_overlong = point >> (5 * more + 1) == 0;
        const bool is_surrogate = point >> 11 == 0xD800 >> 11;
        if (is_overlong || is_surrogate || point > 0x10FFFF) return false;
    }
    return true;
}

bool npukit_is_text(const uint8_t *field, const uint8_t *section, uint32_t section_bytes) {
    const uint32_t offset = word_at(field);
    const uint32_t length = word_at(field + 4);
    if (offset >= section_bytes || length >= section_bytes - offset) return false;
    const uint8_t *text = section + offset;
    return text[length] == 0 && is_utf8(text, text + length);
}

bool npukit_is_tensor(const uint8_t *record, const uint8_t *section, uint32_t section_bytes,
                      const uint8_t *blob) {
    const size_t shape = word_at(record + RECORD_SHAPE);
    const size_t shape_bytes = (size_t)4 * record[RECORD_RANK];
    if (record[RECORD_KIND] > NPUKIT_STATE || record[RECORD_TYPE] >= TYPE_COUNT ||
        !fits(shape, shape_bytes, section_bytes) ||
        !npukit_is_text(record + RECORD_NAME, section, section_bytes)) {
        return false;
    }
    uint32_t size = width_of(record[RECORD_TYPE]);
    for (size_t at = 0; at < shape_bytes; at += 4) {
        const uint64_t product = (uint64_t)size * word_at(section + shape + at);
        if (product > UINT32_MAX) return false;
        size = (uint32_t)product;
    }
    const uint32_t region = record[RECORD_REGION];
    if (size != word_at(record + RECORD_SIZE)) return false;
    if (region == NO_REGION) return true;
    return region < blob[HEADER_REGION_COUNT] &&
           fits(word_at(record + RECORD_OFFSET), size,
                word_at(region_row(blob, region) + REGION_SIZE));
}

npukit_status npukit_find_manifest(const npukit_job *job, const uint8_t **manifest) {
    const npukit_status status = check_loaded(job);
    if (status != NPUKIT_OK) return status;

    /* It lies between the region table and the stream. */
    const uint8_t *blob = job->blob;
    const uint8_t *start = region_row(blob, blob[HEADER_REGION_COUNT]);
    const ptrdiff_t room = blob + word_at(blob + HEADER_STREAM_OFFSET) - start;
    if (room < 4 || word_at(start) != MANIFEST_MAGIC) return NPUKIT_NO_MANIFEST;
    if (room < MANIFEST_LENGTH + 4) return NPUKIT_BAD_MANIFEST;
    if (word_at(start + MANIFEST_VERSION) != 1) return NPUKIT_NO_MANIFEST;

    const uint32_t length = word_at(start + MANIFEST_LENGTH);
    if (length > (size_t)room || length < MANIFEST_HEAD_BYTES) return NPUKIT_BAD_MANIFEST;
    uint32_t count = word_at(start + MANIFEST_TENSOR_COUNT);
    if (count > (length - MANIFEST_HEAD_BYTES) / RECORD_BYTES ||
        !npukit_is_text(start + MANIFEST_COMPILER, start, length)) {
        return NPUKIT_BAD_MANIFEST;
    }
    for (const uint8_t *record = start + MANIFEST_HEAD_BYTES; count > 0; count--) {
        if (!npukit_is_tensor(record, start, length, blob)) return NPUKIT_BAD_MANIFEST;
        record += RECORD_BYTES;
    }
    *manifest = start;
    return NPUKIT_OK;
}
