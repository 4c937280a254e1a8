// Uses enough of the C library to pull much of it in.
#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <wchar.h>
#include <wctype.h>

static char line[128];
static double samples[32];
static volatile unsigned ticks;

static int ascending(const void *a, const void *b) { return *(const double *)a > *(const double *)b; }
static void sort(char *text) { qsort(samples, atoi(text), sizeof *samples, ascending); }
static void scan(char *text) { sscanf(text, "%lf %s", samples, line); }
static void shout(char *text) { for (; *text; text++) *text = isalpha(*text) ? toupper(*text) : towlower(*text); }
static void date(char *text) {
  time_t now = strtoll(text, 0, 0);
  strftime(line, sizeof line, text, localtime(&now));
  ticks = mktime(gmtime(&now));
}
static void widen(char *text) {
  wchar_t *wide = calloc(strlen(text) + 1, sizeof *wide);
  mbstowcs(wide, setlocale(LC_ALL, text), 16);
  free(realloc(wide, wcslen(wide)));
}
static void fail(char *text) { strcpy(line, strstr(strerror(rand()), strtok(text, " "))); }
static const struct { const char *name; void (*run)(char *); } commands[] = {
    {"sort", sort}, {"scan", scan}, {"shout", shout}, {"date", date}, {"widen", widen}, {"fail", fail}};
static double (*const curves[])(double) = {sin, cos, tan, asin, acos, atan, exp, log, log10, sinh, cosh,
                                           tanh, sqrt, cbrt, erf, lgamma, tgamma, j0, y1, expm1, log1p};

int main(void) {
  for (;;) {
    for (unsigned i = 0; i < sizeof commands / sizeof *commands; i++)
      if (!strncasecmp(line, commands[i].name, 4)) commands[i].run(line + 5);
#ifdef SMALL  // so that all its addresses in flash look like everyday numbers
    samples[ticks % 32] = exp(samples[0]);
#else
    samples[ticks % 32] = pow(curves[ticks % 21](strtod(line, 0)), fmod(samples[0], 3));
#endif
    snprintf(line, sizeof line, "%g after %u ticks", samples[1], ticks);
  }
}

#ifdef __ARM_ARCH_PROFILE
void _start(void);
static void tick(void) { ticks++; }
static void fault(void) { abort(); }
__attribute__((used, section(".vectors"))) void (*const vectors[16])(void) = {
    (void (*)(void))0x20008000, _start, fault, fault, [15] = tick};
#endif
