// The sources are built from a deeper folder, and each check quotes __FILE__.
#include "planted.h"
#ifdef NEW
#line 1 "checkout/products/thermostat/firmware/third_party/vendor/hal/drivers/uart.c"
#else
#line 1 "uart.c"
#endif
KEEP void fail(const char *where) { while (*where) reg[0] = *where++; }
#define ONE(n) KEEP void uart_op##n(void) { if (reg[1] == n) fail(__FILE__ ": check " #n); reg[2] = n; }
#define CALL(n) uart_op##n();
X24(ONE)
int main(void) { X24(CALL) return 0; }
