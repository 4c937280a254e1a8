// Receive by interrupt: the vector table names a real handler where it had the default.
#include "planted.h"

int main(void);
void Default_Handler(void) { for (;;) {} }
void SysTick_Handler(void) { BOARD->ticks += 1; }

#ifdef NEW
static uint8_t packet[64];
static unsigned filled, escaped;

static NOINLINE void slip_receive(uint8_t byte) {
    if (byte == 0xc0) {
        for (unsigned i = 0; i < filled; i++) BOARD->tx = packet[i];
        filled = 0;
    } else if (byte == 0xdb) {
        escaped = 1;
    } else if (filled < sizeof packet) {
        packet[filled++] = !escaped ? byte : byte == 0xdc ? 0xc0 : 0xdb;
        escaped = 0;
    }
}

void UART0_Handler(void) {
    while (BOARD->status & 1) slip_receive(BOARD->rx);
    BOARD->status = 0x20;
}
#else
void UART0_Handler(void) __attribute__((weak, alias("Default_Handler")));
#endif

__attribute__((section(".isr_vector"))) void (*const vectors[])(void) = {
    0, (void (*)(void))main, Default_Handler, Default_Handler, SysTick_Handler, UART0_Handler, Default_Handler,
};

int main(void) {
    BOARD->control = (uintptr_t)vectors;
    for (;;) {}
}
