// blend is edited. GCC emits it only as a clone, with a suffix on its name.
#include "planted.h"
struct pixel { int red, green, blue; };
static KEEP int blend(const struct pixel *pixel, int unused, int scale) {
  int v = pixel->green * scale;
  X4(STIR, 1)
#ifdef NEW
  X24(MASK)
#endif
  return v;
}
KEEP int draw(struct pixel *pixel) { return blend(pixel, reg[0], 3) + blend(pixel + 1, reg[1], 3); }
struct pixel screen[2];
int main(void) { return draw(screen + reg[0]); }
