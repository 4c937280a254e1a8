// One default is no longer zero, so the whole structure leaves .bss for .data.
#include "planted.h"

struct logger { int level; unsigned used; char text[2048]; };

struct logger logger = {
#ifdef NEW
    .level = 2,
#endif
    .used = 0,
};

NOINLINE void log_byte(int level, char byte) {
    if (level >= logger.level) logger.text[logger.used++ & 2047] = byte;
}

int main(void) {
    log_byte(BOARD->status, BOARD->rx);
    return logger.text[BOARD->adc & 2047];
}
