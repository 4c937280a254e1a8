// Extend the thermistor curve to the whole range of the converter.
#include "planted.h"

static const int16_t ntc_curve[] = {
    1250, 1104, 998, 917, 851, 795, 747, 704, 666, 631, 599, 569, 541, 515, 490, 467,
#ifdef NEW
    444, 423, 402, 382, 363, 344, 326, 308, 290, 273, 256, 239, 223, 206, 190, 174,
    158, 142, 126, 110, 94, 77, 61, 44, 27, 10, -8, -26, -45, -64, -84, -105,
    -127, -150, -175, -201, -230, -262, -298, -340, -391, -400, -410, -420, -430, -440, -450, -460,
#endif
};

NOINLINE int decidegrees(unsigned raw) {
    unsigned step = raw >> 6;
    if (step >= sizeof ntc_curve / sizeof *ntc_curve - 1) return -9999;
    return ntc_curve[step] + ((ntc_curve[step + 1] - ntc_curve[step]) * (int)(raw & 63) >> 6);
}

int main(void) {
    if (decidegrees(BOARD->adc) > 850) BOARD->pwm = 0;
    return 0;
}
