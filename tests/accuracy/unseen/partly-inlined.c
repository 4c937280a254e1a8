// debounce is inlined at 16 more sites. Eight others still call it.
#include "planted.h"
static inline int debounce(int v) { X8(WAIT, 4) X8(MASK, 5) return reg[2]; }
#ifdef NEW
#define HOT __attribute__((noinline, flatten))
#else
#define HOT KEEP
#endif
#define FAST(n) HOT int key##n(int v) { return debounce(v * n) + n; }
#define SLOW(n) KEEP int key##n(int v) { return debounce(v * n) + n; }
#define CALL(n) v += key##n(v);
X8(FAST, 1) X8(FAST, 2) X8(SLOW, 3)
int main(void) { int v = reg[0]; X24(CALL) return v; }
