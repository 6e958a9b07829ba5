/* The step table of container version 2. */
#ifndef NPUKIT_STEPS_H
#define NPUKIT_STEPS_H

#include "npu.h"

enum { PRIMITIVE_BYTES = 208 };

/* For a blob whose frame and regions have passed. A blob of version 1 has one step. */
npukit_status npukit_check_steps(const uint8_t *blob, uint32_t *count);

/* For a step of kind NPUKIT_STEP_NPU. */
void npukit_step_part(const npukit_step *step, npukit_part *part);

/* Checks one record of PRIMITIVE_BYTES, and that the setup has its kernel. Unless `only_checks`, it
 * then runs it. */
npukit_status npukit_run_primitive(const npukit_model *model, const uint8_t *record,
                                   bool only_checks);

#endif
