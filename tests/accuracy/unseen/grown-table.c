// A constant table gets more entries.
#include "planted.h"
#ifdef NEW
#define GLYPHS 224
#else
#define GLYPHS 96
#endif
const unsigned char font[GLYPHS][8] = {{1, 2, 3}, {4, 5, 6}};
int main(void) { return font[reg[0]][reg[1]]; }
