// A new constructor runs before main. Only the list of initialisers refers to it.
#include "planted.h"
#ifdef NEW
static KEEP void probe_bus(int v) { X24(WAIT) X24(STIR) }
__attribute__((constructor)) static void register_driver(void) { probe_bus(reg[1]); probe_bus(reg[2]); }
#endif
int main(void) { return reg[0]; }
