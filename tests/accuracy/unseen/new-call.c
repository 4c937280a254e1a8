// A function calls into a chain of new functions, which ends in a table.
#include "planted.h"
#ifdef NEW
static const int weights[200] = {5, 4, 3};
static KEEP int convolve(int v) { X24(STIR) return weights[reg[1]]; }
static KEEP int smooth(int v) { X8(WAIT, 1) return convolve(v) + convolve(v + 1); }
#else
#define smooth(v) v
#endif
KEEP int sample(int v) { reg[3] = v; return smooth(reg[4]) + 1; }
int main(void) { return sample(reg[0]) + 1; }
