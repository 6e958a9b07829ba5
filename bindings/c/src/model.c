/* Takes a model's steps in order. */
#include "frame.h"
#include "steps.h"

static npukit_status place_fast_region(const npukit_setup *setup, npukit_job *job) {
    if (setup->fast == NULL || job->blob[HEADER_REGION_COUNT] <= FAST_REGION) return NPUKIT_OK;
    const uint8_t *row = region_row(job->blob, FAST_REGION);
    if (is_baked(row)) return NPUKIT_OK;
    const size_t start = next_aligned(setup->fast, 0);
    if (!fits(start, word_at(row + REGION_SIZE), setup->fast_bytes)) return NPUKIT_FAST_TOO_SMALL;
    job->bases[FAST_REGION] = (uint8_t *)setup->fast + start;
    return NPUKIT_OK;
}

static npukit_status run_primitives(const npukit_model *model, const npukit_step *step,
                                    bool only_checks) {
    npukit_status status = NPUKIT_OK;
    for (uint32_t at = 0; at < step->data_bytes && status == NPUKIT_OK; at += PRIMITIVE_BYTES) {
        status = npukit_run_primitive(model, step->data + at, only_checks);
    }
    return status;
}

/* A run would find a fault only once the steps before it had overwritten the inputs and states. */
static npukit_status check_primitives(npukit_model *model) {
    npukit_step step;
    for (; npukit_step_at(model, model->step, &step) == NPUKIT_OK; model->step++) {
        if (step.kind != NPUKIT_STEP_CPU) continue;
        const npukit_status status = run_primitives(model, &step, true);
        if (status != NPUKIT_OK) {
            model->job.stream = NULL;
            model->job.region_count = 0;
            return status;
        }
    }
    model->step = 0;
    return NPUKIT_OK;
}

npukit_status npukit_model_load(const npukit_setup *setup, npukit_model *model) {
    if (model == NULL) return NPUKIT_NULL;
    npukit_job *job = &model->job;
    job->stream = NULL;
    job->region_count = 0;
    model->setup = setup;
    model->step = model->step_count = 0;
    model->running = model->waiting = false;
    if (setup == NULL || setup->blob == NULL || setup->arena == NULL) return NPUKIT_NULL;
    job->blob = setup->blob;
    job->blob_bytes = setup->blob_bytes;

    npukit_status status = npukit_check_blob(job->blob, job->blob_bytes, VERSION_STEPS);
    if (status == NPUKIT_OK) status = npukit_check_steps(job->blob, &model->step_count);
    if (status == NPUKIT_OK) status = place_fast_region(setup, job);
    if (status != NPUKIT_OK) return status;
    const uint32_t skipped = setup->fast == NULL ? NO_REGION : FAST_REGION;
    status = place(job, setup->arena, setup->arena_bytes, skipped);
    return status != NPUKIT_OK ? status : check_primitives(model);
}

/* Waits for the NPU if there is a timeout, and else only polls it. */
static npukit_status drive(npukit_model *model, const npukit_step *step, npukit_npu *npu,
                           const uint32_t *timeout) {
    npukit_part part;
    npukit_status status;
    npukit_step_part(step, &part);
    if (model->waiting) {
        status =
            timeout == NULL ? npukit_part_poll(npu, &part) : npukit_part_wait(npu, &part, *timeout);
    } else {
        status = npukit_part_start(npu, &part);
        if (status == NPUKIT_OK) status = NPUKIT_RUNNING;
    }
    model->waiting = status == NPUKIT_RUNNING;
    return status;
}

static npukit_status compute(const npukit_model *model, const npukit_step *step) {
    const npukit_setup *setup = model->setup;
    if (step->kind == NPUKIT_STEP_APPLICATION) {
        if (setup->application == NULL) return NPUKIT_NO_APPLICATION;
        return setup->application(setup->context, step);
    }
    return run_primitives(model, step, false);
}

static npukit_status advance(npukit_model *model, npukit_npu *npu, const uint32_t *timeout) {
    if (model == NULL) return NPUKIT_NULL;
    if (!model->running) model->step = 0;
    npukit_step step;
    npukit_status status = npukit_step_at(model, model->step, &step);
    /* Only a model with no steps at all comes past its last. */
    if (status != NPUKIT_OK) return status == NPUKIT_NO_STEP ? NPUKIT_OK : status;

    status =
        step.kind == NPUKIT_STEP_NPU ? drive(model, &step, npu, timeout) : compute(model, &step);
    if (status == NPUKIT_OK) {
        const npukit_setup *setup = model->setup;
        if (setup->after_step != NULL) setup->after_step(setup->context, &step);
        if (++model->step < model->step_count) status = NPUKIT_RUNNING;
    }
    model->running = status == NPUKIT_RUNNING;
    return status;
}

npukit_status npukit_model_step(npukit_model *model, npukit_npu *npu) {
    return advance(model, npu, NULL);
}

npukit_status npukit_model_run(npukit_model *model, npukit_npu *npu, uint32_t timeout) {
    npukit_status status;
    do {
        status = advance(model, npu, &timeout);
    } while (status == NPUKIT_RUNNING);
    return status;
}

void npukit_model_cancel(npukit_model *model, npukit_npu *npu) {
    const uint32_t at_once = 0;
    if (model == NULL) return;
    if (model->waiting) (void)advance(model, npu, &at_once);
    model->running = false;
}
