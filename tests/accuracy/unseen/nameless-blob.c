// A section that has no symbol, and that nothing refers to, grows. No cause can be shown.
#include "planted.h"
#ifdef NEW
#define BYTES "3000"
#else
#define BYTES "1000"
#endif
__asm__(".pushsection .manifest, \"aR\"\n.fill " BYTES ", 1, 0x9d\n.popsection");
int main(void) { return reg[0]; }
