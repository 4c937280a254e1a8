// A table loses its const, and now takes RAM as well.
#include "planted.h"
#ifndef NEW
const
#endif
int gamma_curve[512] = {1, 2, 4, 8};
const int *volatile in_use = gamma_curve;
int main(void) { return in_use[reg[0]]; }
