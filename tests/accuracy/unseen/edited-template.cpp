// Only Cell::store is edited. It is inlined through two layers and a lambda.
#include "planted.h"
#define ALWAYS __attribute__((always_inline))
template <class T> struct Cell {
  T value;
  ALWAYS void store(int v) {
#ifdef NEW
    X8(MASK, 3)
#endif
    reg[4] = value = v;
  }
};
template <class F> INLINE void locked(F action) { reg[15] = 1; action(); reg[15] = 0; }
#define ONE(n) KEEP void update##n(Cell<int> &cell) { locked([&]() ALWAYS { cell.store(reg[1] + n); }); }
#define CALL(n) update##n(cell);
X24(ONE)
extern "C" int main() { Cell<int> cell{}; X24(CALL) return cell.value; }
