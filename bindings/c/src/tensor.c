/* Describes a model's tensors. */
#include "blob.h"

npukit_status npukit_read_tensor(const npukit_job *job, const uint8_t *record,
                                 const uint8_t *section, npukit_tensor *tensor) {
    if (tensor == NULL) return NPUKIT_NULL;
    const uint32_t region = record[RECORD_REGION];
    const uint32_t scale = word_at(record + RECORD_SCALE);
    const uint8_t *shape = section + word_at(record + RECORD_SHAPE);
    tensor->data =
        region == NO_REGION ? NULL : job->bases[region] + word_at(record + RECORD_OFFSET);
    tensor->bytes = word_at(record + RECORD_SIZE);
    tensor->name = (const char *)section + word_at(record + RECORD_NAME);
    tensor->kind = record[RECORD_KIND];
    tensor->data_type = record[RECORD_TYPE];
    tensor->rank = record[RECORD_RANK];
    for (size_t axis = 0; axis < sizeof tensor->shape / sizeof *tensor->shape; axis++) {
        tensor->shape[axis] = axis < tensor->rank ? word_at(shape + 4 * axis) : 0;
    }
    tensor->scale = float_of(scale);
    tensor->zero_point = scale == 0 ? 0 : (int32_t)word_at(record + RECORD_ZERO_POINT);
    return NPUKIT_OK;
}

npukit_status npukit_tensor_at(const npukit_job *job, uint32_t kind, uint32_t index,
                               npukit_tensor *tensor) {
    const uint8_t *manifest;
    const uint8_t *record;
    const npukit_status status = npukit_find_manifest(job, &manifest);
    if (status != NPUKIT_OK) return status;
    for (size_t next = 0; (record = record_of(manifest, next)) != NULL; next++) {
        if (record[RECORD_KIND] != kind) continue;
        if (index-- == 0) return npukit_read_tensor(job, record, manifest, tensor);
    }
    return NPUKIT_NO_TENSOR;
}
