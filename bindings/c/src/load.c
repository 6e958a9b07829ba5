/* The loader for a model that is one job for the NPU. */
#include "frame.h"

npukit_status npukit_load(const void *blob, size_t blob_bytes, void *arena, size_t arena_bytes,
                          npukit_job *job) {
    if (job == NULL) return NPUKIT_NULL;
    job->stream = NULL;
    job->region_count = 0;
    job->blob = blob;
    job->blob_bytes = blob_bytes;
    if (blob == NULL || arena == NULL) return NPUKIT_NULL;
    const npukit_status status = check_frame(blob, blob_bytes, VERSION_STREAM);
    return status != NPUKIT_OK ? status : place(job, arena, arena_bytes, NO_REGION);
}
