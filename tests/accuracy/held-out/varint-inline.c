// Force the varint reader inline, for speed.
#include "planted.h"

struct cursor { const uint8_t *at, *end; int bad; };
struct fix { uint32_t time, latitude, longitude, height; } last_fix;
struct battery { uint32_t millivolts, cycles; } last_battery;
uint8_t packet[96];

#ifdef NEW
static inline __attribute__((always_inline))
#else
static NOINLINE
#endif
uint32_t read_varint(struct cursor *in) {
    uint32_t value = 0;
    for (unsigned shift = 0; in->at < in->end && shift < 35; shift += 7) {
        uint8_t byte = *in->at++;
        value |= (uint32_t)(byte & 127) << shift;
        if (byte < 128) return value;
    }
    in->bad = 1;
    return 0;
}

NOINLINE void decode_fix(struct cursor *in, struct fix *out) {
    out->time = read_varint(in);
    out->latitude = read_varint(in);
    out->longitude = read_varint(in);
    out->height = read_varint(in);
}

NOINLINE void decode_battery(struct cursor *in, struct battery *out) {
    out->millivolts = read_varint(in);
    out->cycles = read_varint(in);
}

int main(void) {
    struct cursor in = {packet, packet + (BOARD->rx & 63), 0};
    if (read_varint(&in) == 1) decode_fix(&in, &last_fix);
    else decode_battery(&in, &last_battery);
    return in.bad;
}
