// Two changes that pull in opposite directions: the banner is cut, and the SPI transfer is inlined.
#include "planted.h"

#ifdef FAST
static inline __attribute__((always_inline))
#else
static NOINLINE
#endif
uint32_t spi_transfer(uint32_t byte) {
    while (BOARD->status & 2) {}
    BOARD->tx = byte;
    while (!(BOARD->status & 1)) {}
    if (BOARD->status & 8) BOARD->fault += 1;
    return BOARD->rx;
}

NOINLINE uint32_t flash_read(uint32_t address) {
    spi_transfer(3);
    spi_transfer(address >> 16);
    spi_transfer(address >> 8);
    spi_transfer(address);
    return spi_transfer(0);
}

NOINLINE void flash_wait(void) {
    spi_transfer(5);
    while (spi_transfer(0) & 1) {}
}

NOINLINE void console(const char *text) {
    while (*text) BOARD->pwm = *text++;
}

NOINLINE void greet(void) {
    console("boot loader 2.4\n"
#ifndef QUIET
            "Hold the button for three seconds to enter recovery mode.\n"
            "In recovery mode, send an image with XMODEM at 115200 baud, 8 data bits, no parity.\n"
            "Do not remove power while the amber light is on: the board would need a programmer to start again.\n"
            "Images that are not signed with the production key run only on boards with the test fuse intact.\n"
#endif
    );
}

int main(void) {
    greet();
    console(BOARD->status ? "cold\n" : "warm\n");
    flash_wait();
    return flash_read(BOARD->rx);
}
