// flush no longer calls settle, and has quite other statements instead. Nothing was inlined.
#include "planted.h"
KEEP void settle(int v) { X4(WAIT, 1) }
KEEP int flush(int v) {
  reg[0] = v;
#ifdef NEW
  X24(STIR) X8(MASK, 4)
#else
  settle(v);
#endif
  return reg[1];
}
int main(void) { settle(reg[2]); return flush(reg[0]) + 1; }
