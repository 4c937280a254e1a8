// fold is now inlined into 24 functions, and its body goes.
#include "planted.h"
#ifdef NEW
INLINE
#else
static KEEP
#endif
int fold(int v) { X8(MASK, 1) return reg[3] + v; }
#define ONE(n) KEEP int packet##n(int v) { reg[0] = n; return fold(v + n) * n; }
#define CALL(n) v += packet##n(v);
X24(ONE)
int main(void) { int v = reg[0]; X24(CALL) return v; }
