// Validate each register before a multiple write is applied.
#include "planted.h"

uint16_t holding[64], lowest[64], highest[64];
uint8_t frame[256];

NOINLINE int read_registers(uint8_t *pdu) {
    unsigned first = pdu[1] << 8 | pdu[2], count = pdu[4];
    if (first + count > 64) return -2;
    for (unsigned i = 0; i < count; i++) BOARD->tx = holding[first + i];
    return count;
}

NOINLINE int write_registers(uint8_t *pdu, unsigned length) {
    unsigned first = pdu[1] << 8 | pdu[2], count = pdu[4];
    if (first + count > 64) return -2;
#ifdef NEW
    if (count == 0 || pdu[5] != 2 * count || length != 6u + pdu[5]) return -3;
    for (unsigned i = 0; i < count; i++) {
        unsigned value = pdu[6 + 2 * i] << 8 | pdu[7 + 2 * i];
        if (value < lowest[first + i] || value > highest[first + i]) {
            BOARD->fault = (first + i) << 16 | value;
            BOARD->control &= ~4u;
            return -3;
        }
        if (first + i >= 48 && !(BOARD->status & 0x80)) return -4;
    }
#endif
    for (unsigned i = 0; i < count; i++) BOARD->pwm = holding[first + i] = pdu[6 + 2 * i] << 8 | pdu[7 + 2 * i];
    return length;
}

int main(void) {
    unsigned length = 0;
    lowest[BOARD->adc & 63] = BOARD->rx;
    highest[BOARD->adc & 63] = BOARD->rx;
    while (BOARD->status & 1) frame[length++ & 255] = BOARD->rx;
    return frame[0] == 3 ? read_registers(frame) : write_registers(frame, length);
}
