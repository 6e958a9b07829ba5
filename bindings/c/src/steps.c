/* Checks and reads the step table. */
#include "steps.h"

#define STEPS_MAGIC UINT32_C(0x5355504E) /* "NPUS" */

enum { TABLE_STEP_COUNT = 4, TABLE_TENSOR_COUNT = 8, TABLE_HEAD_BYTES = 16 };
/* The first two fields are single bytes. The subject is an NPU part's weights, or else a name. */
enum {
    STEP_KIND = 0,
    STEP_BASES = 1,
    STEP_DATA = 4,
    STEP_DATA_BYTES = 8,
    STEP_SUBJECT = 12,
    STEP_SUBJECT_BYTES = 16,
    STEP_FIRST_TENSOR = 20,
    STEP_INPUT_COUNT = 24,
    STEP_OUTPUT_COUNT = 28,
    STEP_BYTES = 32
};
enum { MAX_NAME_BYTES = 255, MAX_RANK = 8, ABSENT = 0xFF };

static const uint8_t *step_row(const uint8_t *table, size_t index) {
    return table + TABLE_HEAD_BYTES + STEP_BYTES * index;
}

static const uint8_t *record_at(const uint8_t *table, size_t index) {
    return step_row(table, word_at(table + TABLE_STEP_COUNT)) + RECORD_BYTES * index;
}

static bool has_sound_work(const uint8_t *row, const uint8_t *table, const uint8_t *blob) {
    const uint32_t table_bytes = word_at(blob + HEADER_STREAM_BYTES);
    const uint32_t data_bytes = word_at(row + STEP_DATA_BYTES);
    const uint32_t subject_bytes = word_at(row + STEP_SUBJECT_BYTES);
    if (!fits(word_at(row + STEP_DATA), data_bytes, table_bytes)) return false;
    if (row[STEP_KIND] == NPUKIT_STEP_NPU) {
        const uint32_t regions = blob[HEADER_REGION_COUNT];
        return data_bytes > 0 && regions > 0 && row[STEP_BASES] <= regions &&
               fits(word_at(row + STEP_SUBJECT), subject_bytes,
                    word_at(region_row(blob, 0) + REGION_SIZE));
    }
    const bool is_lowered = row[STEP_KIND] == NPUKIT_STEP_CPU && data_bytes % PRIMITIVE_BYTES == 0;
    return (is_lowered || row[STEP_KIND] == NPUKIT_STEP_APPLICATION) &&
           subject_bytes <= MAX_NAME_BYTES &&
           npukit_is_text(row + STEP_SUBJECT, table, table_bytes);
}

/* Moves `next` past the step's records. */
static bool has_sound_tensors(const uint8_t *row, const uint8_t *table, const uint8_t *blob,
                              uint32_t *next) {
    const uint32_t inputs = word_at(row + STEP_INPUT_COUNT);
    const uint32_t outputs = word_at(row + STEP_OUTPUT_COUNT);
    if (word_at(row + STEP_FIRST_TENSOR) != *next ||
        !fits(inputs, outputs, word_at(table + TABLE_TENSOR_COUNT) - *next)) {
        return false;
    }
    for (uint32_t index = 0; index < inputs + outputs; index++) {
        const uint8_t *record = record_at(table, (*next)++);
        if (index < inputs && record[RECORD_KIND] == ABSENT) continue;
        if (word_at(record + RECORD_NAME_BYTES) != 0 || record[RECORD_RANK] > MAX_RANK ||
            !npukit_is_tensor(record, table, word_at(blob + HEADER_STREAM_BYTES), blob)) {
            return false;
        }
    }
    return true;
}

npukit_status npukit_check_steps(const uint8_t *blob, uint32_t *count) {
    *count = 1;
    if (blob[HEADER_VERSION] == VERSION_STREAM) return NPUKIT_OK;

    const uint8_t *table = blob + word_at(blob + HEADER_STREAM_OFFSET);
    const uint32_t bytes = word_at(blob + HEADER_STREAM_BYTES);
    if (bytes < TABLE_HEAD_BYTES || word_at(table) != STEPS_MAGIC) return NPUKIT_BAD_STEPS;
    *count = word_at(table + TABLE_STEP_COUNT);
    /* Rows and records have the same length. */
    if (!fits(*count, word_at(table + TABLE_TENSOR_COUNT), (bytes - TABLE_HEAD_BYTES) / STEP_BYTES))
        return NPUKIT_BAD_STEPS;

    /* No two steps share their data or tensors, so a small blob cannot be a long job. */
    uint32_t data_end = 0;
    uint32_t next_tensor = 0;
    for (uint32_t index = 0; index < *count; index++) {
        const uint8_t *row = step_row(table, index);
        if (word_at(row + STEP_DATA) < data_end || !has_sound_work(row, table, blob) ||
            !has_sound_tensors(row, table, blob, &next_tensor)) {
            return NPUKIT_BAD_STEPS;
        }
        data_end = word_at(row + STEP_DATA) + word_at(row + STEP_DATA_BYTES);
    }
    return NPUKIT_OK;
}

npukit_status npukit_step_at(const npukit_model *model, uint32_t index, npukit_step *step) {
    const npukit_status status =
        model == NULL || step == NULL ? NPUKIT_NULL : check_loaded(&model->job);
    if (status != NPUKIT_OK) return status;
    if (index >= model->step_count) return NPUKIT_NO_STEP;

    const npukit_job *job = &model->job;
    step->job = job;
    step->index = index;
    step->kind = NPUKIT_STEP_NPU;
    step->name = "ethos-u";
    step->data = job->stream;
    step->data_bytes = job->stream_bytes;
    step->input_count = step->output_count = 0;
    if (has_steps(job)) {
        const uint8_t *row = step_row(job->stream, index);
        step->kind = row[STEP_KIND];
        if (step->kind != NPUKIT_STEP_NPU) {
            step->name = (const char *)job->stream + word_at(row + STEP_SUBJECT);
        }
        step->data += word_at(row + STEP_DATA);
        step->data_bytes = word_at(row + STEP_DATA_BYTES);
        step->input_count = word_at(row + STEP_INPUT_COUNT);
        step->output_count = word_at(row + STEP_OUTPUT_COUNT);
    }
    return NPUKIT_OK;
}

npukit_status npukit_step_tensor(const npukit_step *step, uint32_t kind, uint32_t index,
                                 npukit_tensor *tensor) {
    if (step == NULL) return NPUKIT_NULL;
    const uint32_t count = kind == NPUKIT_INPUT ? step->input_count : step->output_count;
    if (kind > NPUKIT_OUTPUT || index >= count) return NPUKIT_NO_TENSOR;

    const uint8_t *table = step->job->stream;
    const uint32_t first = word_at(step_row(table, step->index) + STEP_FIRST_TENSOR);
    const uint8_t *record =
        record_at(table, first + index + (kind == NPUKIT_INPUT ? 0 : step->input_count));
    if (record[RECORD_KIND] == ABSENT) return NPUKIT_NO_TENSOR;
    return npukit_read_tensor(step->job, record, table, tensor);
}

void npukit_step_part(const npukit_step *step, npukit_part *part) {
    npukit_whole_part(step->job, part);
    if (!has_steps(step->job)) return;
    const uint8_t *row = step_row(step->job->stream, step->index);
    part->stream = step->data;
    part->stream_bytes = step->data_bytes;
    part->region_count = row[STEP_BASES];
    part->weights_offset = word_at(row + STEP_SUBJECT);
    part->weight_bytes = word_at(row + STEP_SUBJECT_BYTES);
}
