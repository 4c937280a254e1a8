// What the cases share. Writes to `reg` are volatile, so that no optimiser removes planted code.
#define KEEP __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))
#define X4(F, n) F(n##1) F(n##2) F(n##3) F(n##4)
#define X8(F, n) X4(F, n) F(n##5) F(n##6) F(n##7) F(n##8)
#define X24(F) X8(F, 1) X8(F, 2) X8(F, 3)
// Three kinds of statement, so that the bodies of two functions don't look alike.
#define STIR(n) reg[n % 16] = reg[(n + 5) % 16] * (v + n);
#define MASK(n) reg[n % 13] ^= (v >> n % 7) & reg[n % 11];
#define WAIT(n) if (reg[n % 9] > v + n) reg[n % 5] = n;
#if !defined UNIT || UNIT == 0
volatile int reg[16];
#else
extern volatile int reg[16];
#endif
