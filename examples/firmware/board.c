/* Start-up for a bare Cortex-M55, with console and exit status through semihosting. */
#include "board.h"

#include <stdint.h>

#define CPACR (*(volatile uint32_t *)0xE000ED88)
#define CPACR_FPU (0xFu << 20)
#define SYS_WRITE0 0x04
#define SYS_EXIT_EXTENDED 0x20
#define APPLICATION_EXIT 0x20026

extern uint8_t bss_start[], bss_end[], stack_top[];
int main(void);

static void semihost(uint32_t operation, const void *argument) {
    register uint32_t r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
}

void board_print(const char *text) { semihost(SYS_WRITE0, text); }

static void leave(int status) {
    const uint32_t block[] = {APPLICATION_EXIT, (uint32_t)status};
    for (;;) semihost(SYS_EXIT_EXTENDED, block);
}

void reset(void) {
    CPACR |= CPACR_FPU;
    __asm__ volatile("dsb; isb" ::: "memory");
    for (volatile uint8_t *byte = bss_start; byte < bss_end; byte++) *byte = 0;
    leave(main());
}

static void fault(void) {
    board_print("FAILED: processor fault\n");
    leave(2);
}

__attribute__((section(".vectors"), used)) static const struct {
    void *stack;
    void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};
