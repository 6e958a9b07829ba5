/* Goes through all of a model's tensors: for a name, or for its states. */
#include "blob.h"

static bool is_named(const uint8_t *record, const uint8_t *manifest, const char *name) {
    const uint8_t *own = manifest + word_at(record + RECORD_NAME);
    size_t at = 0;
    while (name[at] != 0 && (uint8_t)name[at] == own[at]) at++;
    return name[at] == 0 && at == word_at(record + RECORD_NAME_BYTES);
}

npukit_status npukit_tensor_named(const npukit_job *job, const char *name, npukit_tensor *tensor) {
    const uint8_t *manifest;
    const uint8_t *record;
    const npukit_status status = name == NULL ? NPUKIT_NULL : npukit_find_manifest(job, &manifest);
    if (status != NPUKIT_OK) return status;
    for (size_t next = 0; (record = record_of(manifest, next)) != NULL; next++) {
        if (is_named(record, manifest, name))
            return npukit_read_tensor(job, record, manifest, tensor);
    }
    return NPUKIT_NO_TENSOR;
}

npukit_status npukit_reset_state(const npukit_job *job) {
    const uint8_t *manifest;
    const uint8_t *record;
    const npukit_status status = npukit_find_manifest(job, &manifest);
    if (status != NPUKIT_OK) return status;
    for (size_t next = 0; (record = record_of(manifest, next)) != NULL; next++) {
        if (record[RECORD_KIND] != NPUKIT_STATE) continue;
        const uint32_t region = record[RECORD_REGION];
        if (region == NO_REGION || is_baked(region_row(job->blob, region)))
            return NPUKIT_BAD_MANIFEST;

        npukit_tensor state;
        (void)npukit_read_tensor(job, record, manifest, &state);
        const uint32_t last_byte = width_of(state.data_type) - 1;
        const uint32_t sign = state.zero_point < 0 ? UINT32_MAX : 0;
        for (uint32_t at = 0; at < state.bytes; at++) {
            const uint32_t byte = at & last_byte;
            ((uint8_t *)state.data)[at] =
                (uint8_t)(byte < 4 ? (uint32_t)state.zero_point >> 8 * byte : sign);
        }
    }
    return NPUKIT_OK;
}
