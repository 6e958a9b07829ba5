#ifndef BOARD_H
#define BOARD_H

/* Writes to the debugger's or emulator's console. */
void board_print(const char *text);

#endif
