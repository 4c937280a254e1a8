// std::sort was used for one type, and is now used for four.
#include "planted.h"
#include <algorithm>
template <class T> struct Batch { static inline T items[64]; };
template <class T> KEEP void order(int count) { std::sort(Batch<T>::items, Batch<T>::items + count); }
int main() {
  order<int>(reg[0]);
#ifdef NEW
  order<short>(reg[1]), order<double>(reg[2]), order<long>(reg[3]);
#endif
}
