// The strings that a table points to get longer. The table keeps its size.
#include "planted.h"
#ifdef NEW
#define TEXT(n) "error " #n ": the device did not answer in time; check its cable and try again (" #n ")",
#else
#define TEXT(n) "E" #n,
#endif
const char *const messages[] = {X24(TEXT)};
int main(void) { return messages[reg[0]][reg[1]]; }
