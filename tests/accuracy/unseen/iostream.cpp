// One line of logging brings in iostream, through the function and through the unit's new initialiser.
#include "planted.h"
#ifdef NEW
#include <iostream>
#endif
KEEP int report(int v) {
#ifdef NEW
  std::cout << "level " << v << std::endl;
#endif
  return reg[1] = v;
}
int main() { return report(reg[0]) + 1; }
