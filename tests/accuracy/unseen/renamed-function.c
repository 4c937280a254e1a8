// A large function is renamed and otherwise untouched. What grows is a table.
#include "planted.h"
#ifdef NEW
#define compute motor_compute_torque
#define POINTS 400
#else
#define POINTS 100
#endif
const short curve[POINTS] = {3, 1, 4, 1, 5};
static KEEP int limit(int v) { X8(WAIT, 1) return reg[1]; }
KEEP int compute(int v) { X24(STIR) return limit(v) + curve[reg[2]]; }
int main(void) { return compute(reg[0]) + 1; }
