// The same cases are spread further apart, so the jump table grows and the code does not.
#include "planted.h"
#ifdef NEW
#define SPREAD 6
#else
#define SPREAD 1
#endif
#define CASE(n) case (n - 11) * SPREAD: STIR(n) break;
KEEP void decode(int v) { switch (reg[0]) { X24(CASE) } }
int main(void) { decode(reg[1]); return 0; }
