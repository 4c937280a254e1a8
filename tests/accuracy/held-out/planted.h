// What the freestanding cases share: a small board's registers, at a fixed address so that they take no memory.
#include <stddef.h>
#include <stdint.h>

#define NOINLINE __attribute__((noinline))

struct board {
    uint32_t status, control, rx, tx, adc, pwm, ticks, fault;
};
#define BOARD ((volatile struct board *)0x40001000)
