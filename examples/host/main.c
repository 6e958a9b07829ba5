/* Takes a model with a CPU operator step by step, as a firmware's unit test would. Plain memory
 * stands in for the NPU's registers, so the NPU's parts compute nothing. */
#include <stdio.h>

#include "model.h"
#include "npukit.h"

enum { ID = 0, STATUS = 1, PROT = 9, CONFIG = 10 };

/* A U55-256 that has always reached the end of its job. */
static uint32_t registers[256] = {
    [ID] = 0x10066001, [STATUS] = 0x20, [PROT] = 1, [CONFIG] = 0x3008};
static uint8_t arena[MODEL_ARENA_BYTES] __attribute__((aligned(16)));

static void show(void *context, const npukit_step *step) {
    (void)context;
    printf("step %u: %s\n", (unsigned)step->index, step->name);
}

int main(void) {
    const npukit_setup setup = {
        .blob = model_blob(),
        .blob_bytes = model_bytes(),
        .arena = arena,
        .arena_bytes = sizeof arena,
        .kernels = MODEL_KERNELS,
        .after_step = show,
    };
    npukit_model model;
    npukit_npu npu;
    npukit_npu_init(&npu, registers);

    npukit_status status = npukit_model_load(&setup, &model);
    if (status == NPUKIT_OK) {
        do {
            status = npukit_model_step(&model, &npu);
        } while (status == NPUKIT_RUNNING);
    }
    puts(npukit_status_name(status));
    return status != NPUKIT_OK || model.step != MODEL_STEP_COUNT;
}
