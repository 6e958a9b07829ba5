/* The blob comes on standard input. */
#include <stdio.h>
#include <stdlib.h>

#include "board.h"
#include "digest.h"

void board_print(const char *text) { (void)fputs(text, stdout); }

int main(void) {
    char *memory = calloc(2, MEMORY_BYTES);
    if (memory == NULL || fread(memory, 1, MEMORY_BYTES, stdin) == 0) return EXIT_FAILURE;
    return print_digests(memory, memory + MEMORY_BYTES);
}
