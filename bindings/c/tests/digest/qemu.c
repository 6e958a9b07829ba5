/* QEMU has put the blob at the start of the board's DRAM. */
#include "digest.h"

#define DRAM ((char *)0x60000000)

int main(void) { return print_digests(DRAM, DRAM + MEMORY_BYTES); }
