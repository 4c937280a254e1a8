// Two changes that nearly cancel: help gets a longer text, and boot lets go of a self-check.
#include "planted.h"
#ifdef STRINGS
#define LINE(n) "  --option-" #n "    sets one more thing that can be set\n"
#else
#define LINE(n) "-" #n
#endif
KEEP void print(const char *text) { while (*text) reg[0] = *text++; }
KEEP void help(void) { print(X24(LINE)); reg[1] = 0; }
#ifdef REMOVAL
#define check_memory(v) v
#else
static KEEP int check_memory(int v) { X24(STIR) X24(WAIT) X24(MASK) return reg[2]; }
#endif
KEEP int boot(int v) { return check_memory(v) + reg[3]; }
int main(void) { help(); return boot(reg[0]) + 1; }
