// The same functions in another order. Addresses change, and there is no cause to find.
#include "planted.h"
#define ONE(n) KEEP int stage##n(int v) { STIR(n##1) STIR(n##2) STIR(n##3) return reg[1]; }
#define CALL(n) v += stage##n(v);
#ifdef NEW
X8(ONE, 2) X8(ONE, 1)
#else
X8(ONE, 1) X8(ONE, 2)
#endif
int main(void) { int v = reg[0]; X8(CALL, 1) X8(CALL, 2) return v; }
