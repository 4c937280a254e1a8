// Add percent-decoding to the library's interface.
#include "planted.h"

#ifdef _WIN32
#define API __declspec(dllexport)
#else
#define API __attribute__((visibility("default")))
#endif

API size_t url_scheme_length(const char *url) {
    size_t length = 0;
    while (url[length] >= 'a' && url[length] <= 'z') length++;
    return url[length] == ':' ? length : 0;
}

#ifdef NEW
static NOINLINE int hex_digit(char c) {
    if (c >= '0' && c <= '9') return c - '0';
    c |= 32;
    return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

API long url_decode(char *out, size_t room, const char *in) {
    size_t length = 0;
    for (; *in; in++) {
        int c = *in == '+' ? ' ' : *in;
        if (c == '%') {
            int high = hex_digit(in[1]), low = high < 0 ? -1 : hex_digit(in[2]);
            if (low < 0) return -1;
            c = high << 4 | low;
            in += 2;
        }
        if (length + 1 >= room) return -2;
        out[length++] = c;
    }
    out[length] = 0;
    return length;
}
#endif
