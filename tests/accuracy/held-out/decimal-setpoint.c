// Let the set point have a fraction.
#include <stdlib.h>
#include "planted.h"

char line[32];

NOINLINE void read_line(void) {
    for (unsigned i = 0; i < sizeof line - 1 && (line[i] = BOARD->rx); i++) {}
}

NOINLINE void apply_setpoint(const char *text) {
#ifdef NEW
    BOARD->pwm = strtod(text, NULL) * 100;
#else
    BOARD->pwm = strtol(text, NULL, 10) * 100;
#endif
}

int main(void) {
    read_line();
    apply_setpoint(line);
    return 0;
}
