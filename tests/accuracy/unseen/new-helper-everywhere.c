// A brand-new helper is inlined into 24 callers. That is the helper's new code, not inlining.
#include "planted.h"
#ifdef NEW
INLINE void trace_entry(int v) { X8(MASK, 2) }
#else
#define trace_entry(v)
#endif
#define ONE(n) KEEP int task##n(int v) { trace_entry(v); return reg[n % 16] + v * n; }
#define CALL(n) v += task##n(v);
X24(ONE)
int main(void) { int v = reg[0]; X24(CALL) return v; }
