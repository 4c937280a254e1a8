// Two changes in one function: it gains statements of its own, and a call that brings in strtol.
#include "planted.h"
#include <stdlib.h>
char input[16];
KEEP int configure(int v) {
#ifdef EDIT
  X24(STIR) X24(MASK)
#endif
#ifdef CALL
  v += strtol(input, 0, 0);
#endif
  return reg[1] + v;
}
int main(void) { return configure(reg[0]) + 1; }
