// Built once for each UNIT. A static function, as a header would define it, is now used by six units instead of two.
#include "planted.h"
static KEEP __attribute__((unused)) int escape(int v) { X24(WAIT) return reg[1]; }
#define JOIN2(a, b) a##b
#define JOIN(a, b) JOIN2(a, b)
int JOIN(write, UNIT)(int v) {
#if defined NEW || UNIT < 2
  v = escape(v);
#endif
  return v + UNIT + reg[2];
}
#if UNIT == 0
int write1(int), write2(int), write3(int), write4(int), write5(int);
int main(void) { return write0(write1(write2(write3(write4(write5(reg[0])))))); }
#endif
