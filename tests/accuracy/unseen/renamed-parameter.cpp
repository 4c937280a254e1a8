// A type is renamed, and so is every function that takes it. What grows is a table.
#include "planted.h"
#ifdef NEW
#define Options Settings
#define ENTRIES 300
#else
#define ENTRIES 50
#endif
struct Options { int level; };
extern const int presets[ENTRIES] = {2, 7, 1, 8};
#define ONE(n) KEEP int apply##n(const Options &options) { int v = options.level; STIR(n##1) STIR(n##2) STIR(n##3) return presets[reg[1]]; }
#define CALL(n) + apply##n(options)
X8(ONE, 1)
extern "C" int main() { Options options{reg[0]}; return 0 X8(CALL, 1); }
