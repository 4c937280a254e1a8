// A program that already has std::string and std::vector starts to use a string stream.
#include "planted.h"
#include <sstream>
#include <string>
#include <vector>
KEEP std::string label(int v) {
#ifdef NEW
  std::ostringstream out;
  out << v;
  return out.str();
#else
  return std::string(v, '*');
#endif
}
int main() { std::vector<std::string> all; all.push_back(label(reg[0])); return all[0].size(); }
