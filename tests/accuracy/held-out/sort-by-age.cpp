// Add a second order to the listing, which is a second instance of std::sort's machinery.
#include <algorithm>
#include <cstdio>
#include <vector>

struct Entry { long size, modified; const char *name; };

struct BySize { bool operator()(const Entry &a, const Entry &b) const { return a.size < b.size; } };
struct ByAge { bool operator()(const Entry &a, const Entry &b) const { return a.modified > b.modified; } };

template <typename Order> [[gnu::noinline]] void list(std::vector<Entry> &entries) {
    std::sort(entries.begin(), entries.end(), Order());
    for (const Entry &entry : entries) std::puts(entry.name);
}

std::vector<Entry> entries;

int main(int argc, char **) {
#ifdef NEW
    if (argc > 1) list<ByAge>(entries);
    else
#endif
    list<BySize>(entries);
}
