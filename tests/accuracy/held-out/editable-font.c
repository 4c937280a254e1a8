// Let the host replace glyphs, so the font is no longer const.
#include "planted.h"

#ifndef NEW
const
#endif
uint8_t font[96][5] = {
    ['0' - 32] = {0x3e, 0x51, 0x49, 0x45, 0x3e}, ['1' - 32] = {0x00, 0x42, 0x7f, 0x40, 0x00},
    ['2' - 32] = {0x42, 0x61, 0x51, 0x49, 0x46}, ['~' - 32] = {0x08, 0x04, 0x08, 0x10, 0x08},
};

NOINLINE void draw(unsigned character) {
    for (int column = 0; column < 5; column++) BOARD->tx = font[character - 32][column];
}

int main(void) {
#ifdef NEW
    if (BOARD->status & 4) font[BOARD->rx & 63][0] = BOARD->rx;
#endif
    draw(BOARD->rx);
    return 0;
}
