// Stop inlining Writer::field, which every serialiser repeats.
#include <cstdio>
#include <string>
#include <string_view>

namespace json {
struct Writer {
    std::string text;
    bool first = true;
#ifdef NEW
    [[gnu::noinline]]
#else
    [[gnu::always_inline]]
#endif
    void field(std::string_view key, std::string_view value) {
        text += first ? '{' : ',';
        first = false;
        text.append(key);
        text += ':';
        text.append(value);
    }
};
}

struct User { std::string name, mail, shell; };
struct Host { std::string name, address; };

[[gnu::noinline]] void write(json::Writer &out, const User &user) {
    out.field("name", user.name);
    out.field("mail", user.mail);
    out.field("shell", user.shell);
}

[[gnu::noinline]] void write(json::Writer &out, const Host &host) {
    out.field("host", host.name);
    out.field("address", host.address);
}

User user;
Host host;

int main() {
    json::Writer out;
    write(out, user);
    write(out, host);
    return std::puts(out.text.c_str());
}
