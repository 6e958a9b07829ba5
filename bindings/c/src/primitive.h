/* What the kernels share: a checked primitive, the walk through its loops, and its operands.
 *
 * The kernels give a defined result for any data. They assume two's complement, a right shift that
 * keeps the sign, and IEEE 754 floats, as every compiler for Arm has. */
#ifndef NPUKIT_PRIMITIVE_H
#define NPUKIT_PRIMITIVE_H

#include "blob.h"

enum { LOOPS = 6, MAX_AXES = 4 };
/* The operands. */
enum { OUT, A, B, C, OPERANDS };
/* The parameters: a clamp and a scale for each of OUT, A and B, or else axes; and one more. */
enum { CLAMP_LOW, CLAMP_HIGH, SCALES, EXTRA = 8, PARAMETERS };

/* The high byte of each is its family. */
enum { COPY = 0x0000, GATHER = 0x0100, NEAREST = 0x0200, BILINEAR };
enum { CAST = 0x0300, QUANTIZE, DEQUANTIZE, REQUANTIZE, QUANTIZE_EVEN };
enum { SCALED_ADD = 0x0400, SCALED_SUB, SCALED_SQUARED, SCALED_MUL, SCALED_DIV, SCALED_PRELU };
enum { ADD = 0x0500, SUB, MUL, DIV, FLOOR_DIV, MINIMUM, MAXIMUM, PRELU, SQUARED_DIFFERENCE };
enum { WRAPPING_ADD = 0x0509, WRAPPING_SUB, WRAPPING_MUL, WRAPPING_SQUARED };
enum { CLAMP = 0x0600, ABS, FLOOR, SQRT, RSQRT, HARD_SWISH };
enum { EXP = 0x0700, LOGISTIC, TANH, SOFTMAX };
enum { LOGISTIC16 = 0x0800, TANH16 };
enum { SUM = 0x0900, AVERAGE, GREATEST, LEAST, ARG_MAX, ARG_MIN };
enum { DOT = 0x0A00, WIDE_DOT };
enum { SOFTMAX8 = 0x0B00, SOFTMAX16 };
/* With a family in its high byte, this is no operation, and asks a kernel whether it has that. */
enum { ONLY_ASKING = 0x4000, FAMILY_BITS = 0x3F00 };

typedef struct npukit_operand {
    /* Where it is at the current point of the loops. */
    uint8_t *at;
    uint32_t type;
    int32_t zero_point;
    int32_t strides[LOOPS];
} npukit_operand;

typedef struct npukit_primitive {
    int operation;
    int operand_count;
    /* The loops from this one on make one result. */
    int first_inner;
    uint32_t counts[LOOPS];
    uint32_t counters[LOOPS];
    npukit_operand operands[OPERANDS];
    int32_t parameters[PARAMETERS];
} npukit_primitive;

/* Moves to the next point of the loops from `first` up to `end`. After their last point it goes
 * back to their first, and returns false. */
bool npukit_next(npukit_primitive *self, int first, int end);

/* An element of an operand's type, less its zero point. A float is cut to a whole number. */
int64_t npukit_integer_at(const npukit_operand *operand, const uint8_t *at);
float npukit_float_at(const npukit_operand *operand, const uint8_t *at);

/* Writes as many of the low bytes as OUT has. */
void npukit_put_bits(const npukit_primitive *self, int64_t bits);
/* Adds the zero point, and clamps unless the result has 64 bits. */
void npukit_put_integer(const npukit_primitive *self, int64_t value);
/* Clamps, but lets NaN through. */
void npukit_put_float(const npukit_primitive *self, float value);

static inline bool is_in_family(const npukit_primitive *self, int first_operation) {
    return self->operation >> 8 == first_operation >> 8;
}

/* A kernel's answer to what is not an operation of its family. */
static inline npukit_status decline(const npukit_primitive *self, int first_operation) {
    return self->operation == (ONLY_ASKING | first_operation) ? NPUKIT_OK : NPUKIT_NO_KERNEL;
}

static inline bool next_point(npukit_primitive *self) { return npukit_next(self, 0, LOOPS); }

/* A row is the last loop. */
static inline bool next_in_row(npukit_primitive *self) {
    return npukit_next(self, LOOPS - 1, LOOPS);
}

static inline bool next_row(npukit_primitive *self) { return npukit_next(self, 0, LOOPS - 1); }

static inline bool is_float(const npukit_primitive *self, int slot) {
    return self->operands[slot].type == TYPE_FLOAT32;
}

static inline int64_t integer_in(const npukit_primitive *self, int slot) {
    return npukit_integer_at(&self->operands[slot], self->operands[slot].at);
}

static inline float float_in(const npukit_primitive *self, int slot) {
    return npukit_float_at(&self->operands[slot], self->operands[slot].at);
}

static inline uint32_t extra(const npukit_primitive *self) {
    return (uint32_t)self->parameters[EXTRA];
}

/* The axes of A on which data chooses a place end at the first of length 0. */
static inline uint32_t axis_length(const npukit_primitive *self, size_t axis) {
    return axis < MAX_AXES ? (uint32_t)self->parameters[2 * axis] : 0;
}

static inline uint32_t axis_stride(const npukit_primitive *self, size_t axis) {
    return (uint32_t)self->parameters[2 * axis + 1];
}

static inline uint16_t half_word_at(const uint8_t *bytes) {
    return (uint16_t)(bytes[0] | bytes[1] << 8);
}

static inline int64_t double_word_at(const uint8_t *bytes) {
    return (int64_t)((uint64_t)word_at(bytes + 4) << 32 | word_at(bytes));
}

#endif
