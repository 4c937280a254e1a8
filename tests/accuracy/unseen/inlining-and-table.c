// Two changes at once: clip is inlined, and a table grows.
#include "planted.h"
#ifdef INLINING
INLINE
#else
static KEEP
#endif
int clip(int v) { X8(WAIT, 2) return reg[4]; }
#ifdef TABLE
#define STEPS 1500
#else
#define STEPS 100
#endif
const short sine[STEPS] = {0, 50, 100};
#define ONE(n) KEEP int voice##n(int v) { return clip(v + n) + sine[reg[1]]; }
#define CALL(n) v += voice##n(v);
X24(ONE)
int main(void) { int v = reg[0]; X24(CALL) return v; }
