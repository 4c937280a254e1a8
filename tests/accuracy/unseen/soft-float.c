// One expression is now in double precision, on a core that has no hardware for it.
#include "planted.h"
KEEP int to_celsius(int raw) {
#ifdef NEW
  return raw / 12.7 - 40.5;
#else
  return raw * 10 / 127 - 40;
#endif
}
int main(void) { return to_celsius(reg[0]) + 1; }
