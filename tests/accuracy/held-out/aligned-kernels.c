// Start the hot loops on boundaries of their own, to steady a benchmark.
#include "planted.h"

#ifdef NEW
#define HOT NOINLINE __attribute__((aligned(256)))
#else
#define HOT NOINLINE
#endif

HOT uint32_t peak(unsigned count) {
    uint32_t most = 0;
    while (count--) {
        uint32_t sample = BOARD->adc;
        if (sample > most) most = sample;
    }
    return most;
}

HOT void ramp(uint32_t to) {
    while (BOARD->pwm < to) BOARD->pwm += 1;
}

HOT void settle(uint32_t ticks) {
    uint32_t start = BOARD->ticks;
    while (BOARD->ticks - start < ticks) {}
}

int main(void) {
    ramp(peak(BOARD->rx));
    settle(BOARD->rx);
    return 0;
}
