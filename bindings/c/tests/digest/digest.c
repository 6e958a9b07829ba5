/* Gives the kernels the same noise on any processor, to compare what they make of it. */
#include "digest.h"

#include "board.h"
#include "npukit.h"

static npukit_setup setup = {0};
static npukit_npu npu;

/* An NPU of the model's kind, which ends each job at once and leaves the noise as its result. */
static uint32_t read_register(void *context, uint32_t offset) {
    enum { ID = 0x00, STATUS = 0x04, PROT = 0x24, END_REACHED = 1 << 5 };
    (void)context;
    switch (offset) {
        case ID: return npu.model_config >> 28 == 2 ? 0x20000000 : 0x10F00000;
        case STATUS: return END_REACHED;
        case PROT: return 1;
        default: return npu.model_config != 0 ? npu.model_config : 0x3008;
    }
}

static void write_register(void *context, uint32_t offset, uint32_t value) {
    (void)context, (void)offset, (void)value;
}

static void print_digest(void *arena, const npukit_step *step) {
    uint32_t hash = 2166136261U;
    for (size_t at = 0; at < setup.arena_bytes; at++) {
        hash = (hash ^ ((const uint8_t *)arena)[at]) * 16777619U;
    }
    for (; hash != 0; hash >>= 4) {
        const char digit[] = {"0123456789abcdef"[hash & 15], 0};
        board_print(digit);
    }
    board_print(" ");
    board_print(step->name);
    board_print("\n");
}

int print_digests(const void *flash, void *ram) {
    static npukit_kernel *const kernels[] = NPUKIT_ALL_KERNELS;
    npukit_sizes sizes;
    npukit_status status = npukit_model_measure(flash, MEMORY_BYTES, &sizes);
    if (status != NPUKIT_OK) return status;
    if (sizes.arena_bytes > MEMORY_BYTES) return NPUKIT_ARENA_TOO_SMALL;
    setup.blob = flash;
    setup.blob_bytes = sizes.blob_bytes;
    setup.arena = setup.context = ram;
    setup.arena_bytes = sizes.arena_bytes;
    setup.after_step = print_digest;
    for (size_t at = 0; at < sizeof kernels / sizeof *kernels; at++)
        setup.kernels[at] = kernels[at];

    uint32_t noise = 1;
    for (size_t at = 0; at < sizes.arena_bytes; at++) {
        noise = noise * 1664525U + 1013904223U;
        ((uint8_t *)ram)[at] = (uint8_t)(noise >> 24);
    }
    npukit_model model;
    if ((status = npukit_model_load(&setup, &model)) != NPUKIT_OK) return status;
    npukit_npu_init(&npu, NULL);
    npu.read = read_register;
    npu.write = write_register;
    status = npukit_model_run(&model, &npu, 1);
    if (status != NPUKIT_WRONG_NPU) return status;
    /* That has told the NPU what to be. */
    return npukit_model_run(&model, &npu, 1);
}
