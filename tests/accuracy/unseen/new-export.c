// A library gains an export, with two private functions and a table behind it.
#include "planted.h"
#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif
EXPORT int codec_encode(int v) { X8(STIR, 1) return reg[0]; }
#ifdef NEW
static const unsigned char alphabet[512] = {9, 8, 7, 6};
static KEEP int unpack(int v) { X24(MASK) return alphabet[reg[1]]; }
static KEEP int verify(int v) { X24(WAIT) return unpack(v) + 1; }
EXPORT int codec_decode(int v) { return verify(v) * 3; }
#endif
