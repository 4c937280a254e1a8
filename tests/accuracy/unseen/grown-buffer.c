// A function's zero-filled buffer grows. That costs RAM and no image.
#include "planted.h"
#ifdef NEW
#define SLOTS 4096
#else
#define SLOTS 256
#endif
KEEP int record(int v) { static volatile int backlog[SLOTS]; backlog[reg[1]] = v; return backlog[reg[2]]; }
int main(void) { return record(reg[0]) + 1; }
