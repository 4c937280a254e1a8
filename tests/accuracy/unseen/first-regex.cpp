// A function starts to use std::regex. The binary had none of those templates, so they are pulled in.
#include "planted.h"
#ifdef NEW
#include <regex>
#endif
KEEP bool is_valid(const char *text) {
#ifdef NEW
  return std::regex_match(text, std::regex("[a-z]+[0-9]*"));
#else
  return text[0] > reg[0];
#endif
}
int main(int, char **arguments) { return is_valid(arguments[0]) ? 3 : 4; }
