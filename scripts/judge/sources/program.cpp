// Uses enough of the C++ library to pull most of it in. With -DLARGE, much of the code is compiled here.
#include <algorithm>
#include <cstdio>
#include <fstream>
#include <functional>
#include <iomanip>
#include <iostream>
#include <map>
#include <memory>
#include <sstream>
#include <vector>
#ifdef LARGE
#include <regex>
#endif

struct Shape {
  virtual ~Shape() = default;
  virtual double area() const = 0;
};
struct Printable {
  virtual void print(std::ostream &out) const { out << "a shape"; }
};
struct Square : Shape, Printable {
  double side = 2.5;
  double area() const override { return side * side; }
};
struct Circle : Shape, Printable {
  double radius = 1.5;
  double area() const override { return 3.14159 * radius * radius; }
  void print(std::ostream &out) const override { out << "a circle of " << std::setw(8) << radius; }
};

static std::map<std::string, std::function<std::unique_ptr<Shape>()>> makers = {
    {"square", [] { return std::make_unique<Square>(); }},
    {"circle", [] { return std::make_unique<Circle>(); }},
};

static int by_words(const std::string &line) { return std::count(line.begin(), line.end(), ' '); }
static int by_bytes(const std::string &line) { return line.size(); }
static int by_value(const std::string &line) { return std::stod(line); }
static const struct {
  const char *name;
  int (*measure)(const std::string &);
} measures[] = {{"words", by_words}, {"bytes", by_bytes}, {"value", by_value}};

int main(int count, char **arguments) {
#ifdef __wasi__
  std::istringstream file(arguments[1]);
#else
  std::ifstream file(arguments[1]);
#endif
  std::vector<int> sizes;
  for (std::string line; std::getline(file, line);) {
#ifdef LARGE
    line = std::regex_replace(line, std::regex(arguments[2]), "$1");
#endif
    sizes.push_back(measures[count % 3].measure(line));
    auto shape = makers.at(line)();
    std::wostringstream wide;
    wide << shape->area();
    if (auto printable = dynamic_cast<Printable *>(shape.get())) printable->print(std::cout);
    std::printf("%s: %ls\n", measures[count % 3].name, wide.str().c_str());
  }
  std::stable_sort(sizes.begin(), sizes.end());
  return sizes.at(sizes.size() / 2);
}
