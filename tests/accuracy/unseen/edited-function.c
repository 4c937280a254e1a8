// calibrate, which is never inlined, gains statements.
#include "planted.h"
KEEP int calibrate(int v) {
  X4(MASK, 1)
#ifdef NEW
  X24(STIR) X8(WAIT, 4)
#endif
  return reg[1];
}
int main(void) { return calibrate(reg[0]) + 1; }
