#ifndef DIGEST_H
#define DIGEST_H

#include <stddef.h>

/* Of the flash and of the RAM. */
#define MEMORY_BYTES ((size_t)1 << 26)

/* Runs the blob at the front of `flash`, and prints a hash of the arena after each step. Returns
 * the status. */
int print_digests(const void *flash, void *ram);

#endif
