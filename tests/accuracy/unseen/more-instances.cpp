// A function template that had two instances now has ten.
#include "planted.h"
template <int Channel> KEEP int transfer(int v) { v += Channel; X24(MASK) return reg[Channel % 16] + Channel; }
#define CALL(n) + transfer<n>(reg[0])
extern "C" int main() {
  return 0 CALL(1) CALL(2)
#ifdef NEW
    X8(CALL, 1)
#endif
    ;
}
