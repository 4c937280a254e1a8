// A brand-new helper is inlined into its one caller. That is the caller's new code, not inlining.
#include "planted.h"
#ifdef NEW
INLINE void self_test(int v) { X24(WAIT) X8(STIR, 4) }
#endif
KEEP int power_up(int v) {
  reg[1] = v;
#ifdef NEW
  self_test(v);
#endif
  return reg[2];
}
int main(void) { return power_up(reg[0]) + 1; }
