// Two functions start to call snprintf. Its code is there once.
#include "planted.h"
#include <stdio.h>
char text[40];
#ifdef NEW
#define SHOW(format, v) snprintf(text, sizeof text, format, v)
#else
#define SHOW(format, v) (text[0] = v)
#endif
KEEP int log_speed(int v) { return SHOW("%d rpm", v) + 1; }
KEEP int log_fault(int v) { return SHOW("fault %x", v) + 2; }
int main(void) { return log_speed(reg[0]) + log_fault(reg[1]); }
