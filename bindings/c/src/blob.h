/* The layout of a blob, and the checks that the other files share. */
#ifndef NPUKIT_BLOB_H
#define NPUKIT_BLOB_H

/* By a relative path, so that a project needs no include path to compile these files. */
#include "../include/npukit.h"

/* Byte offsets. Every word is little-endian, and may lie at any address. */
enum {
    HEADER_VERSION = 4,
    HEADER_TOTAL_BYTES = 8,
    HEADER_REGION_COUNT = 12,
    HEADER_STREAM_OFFSET = 16,
    HEADER_STREAM_BYTES = 20,
    HEADER_CHECKSUM = 28,
    HEADER_BYTES = 32
};
enum { REGION_FLAGS = 4, REGION_SIZE = 8, REGION_OFFSET = 12, REGION_BYTES = 16 };
enum {
    MANIFEST_VERSION = 4,
    MANIFEST_LENGTH = 8,
    MANIFEST_CONFIG = 28,
    MANIFEST_ID = 32,
    MANIFEST_TENSOR_COUNT = 36,
    MANIFEST_COMPILER = 40,
    MANIFEST_HEAD_BYTES = 48
};
/* The first four fields are single bytes. */
enum {
    RECORD_KIND = 0,
    RECORD_REGION = 1,
    RECORD_TYPE = 2,
    RECORD_RANK = 3,
    RECORD_OFFSET = 4,
    RECORD_SIZE = 8,
    RECORD_SCALE = 12,
    RECORD_ZERO_POINT = 16,
    RECORD_NAME = 20,
    RECORD_NAME_BYTES = 24,
    RECORD_SHAPE = 28,
    RECORD_BYTES = 32
};

enum { VERSION_STREAM = 1, VERSION_STEPS = 2 };
enum { MAX_REGIONS = 8, FAST_REGION = 2, NO_REGION = 0xFF, ALIGNMENT = 16 };
enum { TYPE_INT8, TYPE_UINT8, TYPE_INT16, TYPE_UINT16, TYPE_INT32, TYPE_UINT32, TYPE_INT64 };
enum { TYPE_FLOAT16 = 7, TYPE_FLOAT32 = 8, TYPE_COUNT = 14 };

#define BLOB_MAGIC UINT32_C(0x3155504E)     /* "NPU1" */
#define MANIFEST_MAGIC UINT32_C(0x4D55504E) /* "NPUM" */

/* When optimising for size, GCC decides against inlining before it sees that this is one load. */
#ifdef __GNUC__
__attribute__((always_inline))
#endif
static inline uint32_t
word_at(const uint8_t *bytes) {
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

typedef union float_word {
    uint32_t bits;
    float value;
} float_word;

static inline float float_of(uint32_t bits) {
    const float_word word = {bits};
    return word.value;
}

/* With no sum that could overflow. */
static inline bool fits(size_t offset, size_t bytes, size_t room) {
    return offset <= room && bytes <= room - offset;
}

static inline const uint8_t *region_row(const uint8_t *blob, size_t index) {
    return blob + HEADER_BYTES + REGION_BYTES * index;
}

static inline bool is_baked(const uint8_t *row) { return (row[REGION_FLAGS] & 1) != 0; }

static inline bool has_steps(const npukit_job *job) {
    return job->blob[HEADER_VERSION] == VERSION_STEPS;
}

/* For a type below TYPE_COUNT. Two bits for each hold the logarithm. */
static inline uint32_t width_of(uint32_t type) {
    return UINT32_C(1) << (UINT32_C(0xE427A50) >> 2 * type & 3);
}

/* Where the next region starts in a buffer of which `used` bytes are taken. */
static inline size_t next_aligned(const void *buffer, size_t used) {
    return used + (0 - ((uintptr_t)buffer + used)) % ALIGNMENT;
}

static inline npukit_status check_loaded(const npukit_job *job) {
    if (job == NULL) return NPUKIT_NULL;
    return job->stream == NULL ? NPUKIT_NOT_LOADED : NPUKIT_OK;
}

/* The frame and the baked regions of a blob whose version is at most `newest`. */
npukit_status npukit_check_blob(const uint8_t *blob, size_t bytes, uint32_t newest);

/* Finds a loaded job's manifest, and checks all of it. */
npukit_status npukit_find_manifest(const npukit_job *job, const uint8_t **manifest);

/* Null past the last. */
static inline const uint8_t *record_of(const uint8_t *manifest, size_t index) {
    if (index >= word_at(manifest + MANIFEST_TENSOR_COUNT)) return NULL;
    return manifest + MANIFEST_HEAD_BYTES + RECORD_BYTES * index;
}

/* `field` has the offset in `section` and the length of what should be UTF-8 and then a NUL. */
bool npukit_is_text(const uint8_t *field, const uint8_t *section, uint32_t section_bytes);

/* Whether a tensor's record is sound, and the tensor lies inside its region of `blob`. */
bool npukit_is_tensor(const uint8_t *record, const uint8_t *section, uint32_t section_bytes,
                      const uint8_t *blob);

/* For a record that has passed. */
npukit_status npukit_read_tensor(const npukit_job *job, const uint8_t *record,
                                 const uint8_t *section, npukit_tensor *tensor);

#endif
