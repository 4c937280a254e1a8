// Count microseconds in 64 bits, so that the uptime no longer wraps after 71 minutes.
#include "planted.h"

#ifdef NEW
volatile uint64_t microseconds;
#else
volatile uint32_t microseconds;
#endif

NOINLINE uint32_t uptime_seconds(void) { return microseconds / 1000000; }

NOINLINE void set_baud(uint32_t rate) { BOARD->control = 48000000 / rate; }

int main(void) {
    set_baud(BOARD->rx);
    for (;;) BOARD->tx = uptime_seconds();
}
