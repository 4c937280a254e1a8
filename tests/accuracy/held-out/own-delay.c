// Replace the calls of a delay with polling. Other code still calls the delay, and nothing was inlined.
#include "planted.h"

NOINLINE void delay_ticks(uint32_t ticks) {
    uint32_t start = BOARD->ticks;
    while (BOARD->ticks - start < ticks) {}
}

NOINLINE int radio_reset(void) {
    BOARD->control = 1;
#ifdef NEW
    for (unsigned tries = 0; (BOARD->status & 0x30) != 0x10; tries++) {
        if (tries > 5000 || BOARD->fault & 2) return -1;
        BOARD->tx = 0x3d;
    }
#else
    delay_ticks(500);
#endif
    BOARD->control = 2;
#ifdef NEW
    BOARD->tx = 0xf1;
    if (BOARD->rx != 0x14) {
        BOARD->fault |= 0x100;
        BOARD->control = 0;
        return -2;
    }
#else
    delay_ticks(40);
#endif
    return 0;
}

int main(void) {
    delay_ticks(BOARD->rx);
    return radio_reset();
}
