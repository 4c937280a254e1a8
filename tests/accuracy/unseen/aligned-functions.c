// Functions are aligned to 256 bytes. None changes.
#include "planted.h"
#ifdef NEW
#define PLACED __attribute__((noinline, aligned(256)))
#else
#define PLACED KEEP
#endif
#define ONE(n) PLACED void vector##n(int v) { STIR(n) }
#define CALL(n) vector##n(reg[0]);
X24(ONE)
int main(void) { X24(CALL) return 0; }
