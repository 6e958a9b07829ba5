/* The NPU's cycle and event counters. */
#include "npu.h"

/* Byte offsets, which are U85_PAGE further on in a U85. */
enum {
    REG_PMCR = 0x180,
    REG_PMCNTENSET = 0x184,
    REG_PMCCNTR = 0x1A0,
    REG_PMCCNTR_CFG = 0x1A8,
    REG_PMEVCNTR = 0x300,
    REG_PMEVTYPER = 0x380,
    U85_PAGE = 0x1000
};
enum { PMCR_ENABLE = 1 << 0, PMCR_CLEAR = 3 << 1, EVENT_IDLE = 32, EVENT_ACTIVE = 35, EVENTS = 4 };

#define CYCLE_COUNTER (UINT32_C(1) << 31)

static void start_counting(const npukit_npu *npu, uint32_t page) {
    npukit_set(npu, page + REG_PMCR, PMCR_ENABLE);
    npukit_set(npu, page + REG_PMCCNTR_CFG, (uint32_t)EVENT_IDLE << 16 | EVENT_ACTIVE);
    for (uint32_t index = 0; index < EVENTS; index++) {
        npukit_set(npu, page + REG_PMEVTYPER + 4 * index, npu->events[index]);
    }
    npukit_set(npu, page + REG_PMCNTENSET, CYCLE_COUNTER | ((1 << EVENTS) - 1));
    npukit_set(npu, page + REG_PMCR, PMCR_ENABLE | PMCR_CLEAR);
}

static void read_counts(npukit_npu *npu, uint32_t page) {
    const uint32_t low = npukit_get(npu, page + REG_PMCCNTR);
    npu->counts.cycles = (uint64_t)npukit_get(npu, page + REG_PMCCNTR + 4) << 32 | low;
    for (uint32_t index = 0; index < EVENTS; index++) {
        npu->counts.events[index] = npukit_get(npu, page + REG_PMEVCNTR + 4 * index);
    }
}

static void count(npukit_npu *npu, bool is_starting) {
    const uint32_t page = is_u85(npu) ? U85_PAGE : 0;
    if (is_starting) {
        start_counting(npu, page);
    } else {
        read_counts(npu, page);
    }
}

void npukit_npu_count(npukit_npu *npu, const uint16_t events[4]) {
    if (npu == NULL) return;
    npu->counter = count;
    for (size_t index = 0; index < EVENTS; index++) {
        npu->events[index] = events == NULL ? 0 : events[index];
    }
}
