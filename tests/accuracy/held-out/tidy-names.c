// Rename two functions and a table. No instruction changes.
#include "planted.h"

#ifdef NEW
#define calc crc8_update
#define chk frame_is_valid
#define tbl crc8_nibbles
#endif

static const uint8_t tbl[16] = {0, 7, 14, 9, 28, 27, 18, 21, 56, 63, 54, 49, 36, 35, 42, 45};

static NOINLINE uint8_t calc(uint8_t crc, uint8_t byte) {
    crc ^= byte;
    crc = crc << 4 ^ tbl[crc >> 4];
    return crc << 4 ^ tbl[crc >> 4];
}

static NOINLINE int chk(unsigned length) {
    uint8_t crc = 0xff;
    while (length--) crc = calc(crc, BOARD->rx);
    return calc(crc, BOARD->rx) == 0;
}

int main(void) { return chk(BOARD->rx) ? 0 : 3; }
