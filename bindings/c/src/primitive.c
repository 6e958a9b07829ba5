/* Reads a primitive, proves that it stays inside its regions, and hands it to its kernel. */
#include "primitive.h"

#include "steps.h"

/* Byte offsets in a record, and in each of its operands. */
enum { AT_INNER = 2, AT_COUNTS = 4, AT_OPERANDS = 28, AT_PARAMETERS = 172 };
enum { AT_REGION = 0, AT_TYPE = 1, AT_OFFSET = 4, AT_ZERO_POINT = 8, AT_STRIDES = 12 };
enum { OPERAND_BYTES = 36 };

/* 0 for an operation that is not defined. */
static int operand_count(int operation) {
    static const struct {
        uint16_t last_operation;
        uint8_t operands;
    } families[] = {{COPY, 2},         {GATHER, 3},           {BILINEAR, 4},   {QUANTIZE_EVEN, 2},
                    {SCALED_PRELU, 3}, {WRAPPING_SQUARED, 3}, {HARD_SWISH, 2}, {SOFTMAX, 2},
                    {TANH16, 3},       {ARG_MIN, 2},          {WIDE_DOT, 4},   {SOFTMAX16, 3}};
    if (operation > SOFTMAX16 || operation > families[operation >> 8].last_operation) return 0;
    return operation == SOFTMAX16 ? 4 : families[operation >> 8].operands;
}

static uint32_t axis_count(const npukit_primitive *self) {
    uint32_t count = 0;
    while (axis_length(self, count) > 0) count++;
    return count;
}

/* The bytes that an operand touches at one place. */
static uint32_t extent(const npukit_primitive *self, int slot) {
    const int operation = self->operation;
    const uint32_t width = width_of(self->operands[slot].type);
    if (slot <= A) return operation <= NEAREST ? extra(self) : width;
    if (operation == GATHER) return width * axis_count(self);
    if (operation == BILINEAR) return 3 * 4;
    if (is_in_family(self, LOGISTIC16)) return 256 * 2;
    if (is_in_family(self, DOT) && slot == C) return 4 * 4;
    if (operation == SOFTMAX8) return 256 * 4;
    return operation == SOFTMAX16 ? 513 * 2 : width;
}

/* Takes `amount` from what is `left`, unless that is too little. */
static bool spend(uint32_t *left, uint64_t amount) {
    if (amount > *left) return false;
    *left -= (uint32_t)amount;
    return true;
}

static bool stays_inside(const npukit_primitive *self, int slot, uint32_t offset, uint32_t size) {
    uint32_t below = offset;
    uint32_t above = size;
    bool holds = spend(&above, offset) && spend(&above, extent(self, slot));
    for (int level = 0; level < LOOPS && holds; level++) {
        const int32_t stride = self->operands[slot].strides[level];
        const uint32_t distance = stride < 0 ? 0 - (uint32_t)stride : (uint32_t)stride;
        holds = spend(stride < 0 ? &below : &above, (uint64_t)distance * (self->counts[level] - 1));
    }
    const bool has_axes = slot == A && self->operation >= GATHER && self->operation <= BILINEAR;
    for (size_t axis = 0; has_axes && holds && axis_length(self, axis) > 0; axis++) {
        holds = spend(&above, (uint64_t)axis_stride(self, axis) * (axis_length(self, axis) - 1));
    }
    return holds;
}

static bool bind_operand(npukit_primitive *self, int slot, const uint8_t *fields,
                         const npukit_model *model) {
    npukit_operand *operand = &self->operands[slot];
    operand->type = fields[AT_TYPE];
    if (operand->type > TYPE_FLOAT32 || operand->type == TYPE_FLOAT16) return false;
    if (slot >= self->operand_count) return true;
    operand->zero_point = (int32_t)word_at(fields + AT_ZERO_POINT);
    for (size_t level = 0; level < LOOPS; level++) {
        operand->strides[level] = (int32_t)word_at(fields + AT_STRIDES + 4 * level);
    }

    const uint32_t region = fields[AT_REGION];
    const uint32_t offset = word_at(fields + AT_OFFSET);
    if (region >= model->job.region_count) return false;
    const uint8_t *row = region_row(model->job.blob, region);
    /* A fast buffer is the NPU's alone. */
    if (is_baked(row) ? slot == OUT : region == FAST_REGION && model->setup->fast != NULL)
        return false;
    if (!stays_inside(self, slot, offset, word_at(row + REGION_SIZE))) return false;
    operand->at = model->job.bases[region] + offset;
    return true;
}

static bool bind(npukit_primitive *self, const uint8_t *record, const npukit_model *model) {
    self->operation = half_word_at(record);
    self->operand_count = operand_count(self->operation);
    self->first_inner = LOOPS - record[AT_INNER];
    for (size_t level = 0; level < LOOPS; level++) {
        self->counters[level] = 0;
        self->counts[level] = word_at(record + AT_COUNTS + 4 * level);
        if (self->counts[level] == 0) return false;
    }
    for (size_t index = 0; index < PARAMETERS; index++) {
        self->parameters[index] = (int32_t)word_at(record + AT_PARAMETERS + 4 * index);
    }
    if (self->operand_count == 0 || self->first_inner < 0) return false;
    if (is_in_family(self, NEAREST) && axis_count(self) != 2) return false;

    const uint8_t *fields = record + AT_OPERANDS;
    for (int slot = OUT; slot < OPERANDS; slot++, fields += OPERAND_BYTES) {
        if (!bind_operand(self, slot, fields, model)) return false;
    }
    return true;
}

npukit_status npukit_run_primitive(const npukit_model *model, const uint8_t *record,
                                   bool only_checks) {
    npukit_primitive primitive;
    if (!bind(&primitive, record, model)) return NPUKIT_BAD_PRIMITIVE;
    if (only_checks) primitive.operation = ONLY_ASKING | (primitive.operation & FAMILY_BITS);
    /* Each kernel passes on what is not of its family. */
    npukit_status status = NPUKIT_NO_KERNEL;
    for (size_t index = 0; index < NPUKIT_MAX_KERNELS && status == NPUKIT_NO_KERNEL; index++) {
        npukit_kernel *kernel = model->setup->kernels[index];
        if (kernel != NULL) status = kernel(&primitive);
    }
    return status;
}
