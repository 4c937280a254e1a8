// Drop the oldest byte and count it when the trace ring is full. The edit is two levels down the inline tree.
#include "planted.h"

struct ring {
    volatile uint32_t head, tail, lost;
    uint8_t bytes[128];
} trace;

static inline __attribute__((always_inline)) void ring_put(struct ring *ring, uint8_t byte) {
#ifdef NEW
    if (ring->head - ring->tail == sizeof ring->bytes) {
        ring->tail++;
        ring->lost++;
        BOARD->fault |= 8;
    }
#endif
    ring->bytes[ring->head++ % sizeof ring->bytes] = byte;
}

static inline __attribute__((always_inline)) void trace_word(uint16_t word) {
    ring_put(&trace, word >> 8);
    ring_put(&trace, word);
}

NOINLINE void trace_switch(int from, int to) {
    ring_put(&trace, 1);
    trace_word(from);
    trace_word(to);
}

NOINLINE void trace_interrupt(int number) {
    ring_put(&trace, 2);
    ring_put(&trace, number);
    trace_word(BOARD->ticks);
}

NOINLINE void trace_sample(void) {
    ring_put(&trace, 3);
    trace_word(BOARD->adc);
}

int main(void) {
    trace_switch(BOARD->rx, BOARD->rx);
    trace_interrupt(BOARD->status);
    trace_sample();
    return trace.bytes[BOARD->rx & 127];
}
