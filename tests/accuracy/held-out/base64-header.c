// Two more units use the encoder that a header defines as static, where they called the first unit's wrapper.
#include "planted.h"

static NOINLINE __attribute__((unused)) void base64_send(const uint8_t *in, unsigned count) {
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (unsigned i = 0; i < count; i += 3) {
        uint32_t group = in[i] << 16 | (i + 1 < count ? in[i + 1] << 8 : 0) | (i + 2 < count ? in[i + 2] : 0);
        BOARD->tx = alphabet[group >> 18];
        BOARD->tx = alphabet[group >> 12 & 63];
        BOARD->tx = i + 1 < count ? alphabet[group >> 6 & 63] : '=';
        BOARD->tx = i + 2 < count ? alphabet[group & 63] : '=';
    }
}

void send_key(const uint8_t *, unsigned), send_log(const uint8_t *, unsigned), send_dump(const uint8_t *, unsigned);

#ifdef NEW
#define SEND base64_send
#else
#define SEND send_key
#endif

#if UNIT == 0
uint8_t payload[64];

NOINLINE void send_key(const uint8_t *bytes, unsigned count) { base64_send(bytes, count); }

int main(void) {
    send_key(payload, BOARD->rx);
    send_log(payload, BOARD->rx);
    send_dump(payload, BOARD->rx);
    return 0;
}
#elif UNIT == 1
void send_log(const uint8_t *bytes, unsigned count) {
    BOARD->tx = 'L';
    SEND(bytes, count);
    BOARD->tx = '\n';
}
#else
void send_dump(const uint8_t *bytes, unsigned count) {
    BOARD->control |= 16;
    SEND(bytes, count);
    BOARD->control &= ~16u;
}
#endif
