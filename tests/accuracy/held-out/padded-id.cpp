// Format the order number with a string stream.
#include <cstdio>
#include <string>
#ifdef NEW
#include <sstream>
#endif

[[gnu::noinline]] std::string order_label(int number) {
#ifdef NEW
    std::ostringstream text;
    text.fill('0');
    text.width(6);
    text << number;
    return text.str();
#else
    char text[16];
    std::snprintf(text, sizeof text, "%06d", number);
    return text;
#endif
}

int main(int argc, char **) { return std::puts(order_label(argc).c_str()); }
