// A class overrides one more method. Only its vtable refers to it.
#include "planted.h"
struct Shape {
  virtual int area(int v) { return v; }
  virtual int draw(int v) { return reg[1] = v; }
};
#ifdef NEW
static KEEP int rasterise(int v) { X24(STIR) X24(MASK) return reg[2]; }
#endif
struct Circle : Shape {
  int area(int v) override { return 3 * v * v; }
#ifdef NEW
  int draw(int v) override { return rasterise(v) + 1; }
#endif
};
KEEP int paint(Shape *volatile shape) { return shape->draw(shape->area(reg[0])); }
extern "C" int main() { Shape plain; Circle circle; return paint(&plain) + paint(&circle); }
