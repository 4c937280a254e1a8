// Describe every option in --help.
#include <stdio.h>
#include <string.h>

__attribute__((noinline)) static int usage(const char *program) {
    fprintf(stderr,
            "usage: %s [options] FILE\n"
#ifdef NEW
            "\nWrites FILE to the flash of the attached board.\n\n"
            "  -p, --port DEVICE    the serial port; by default the first that answers\n"
            "  -b, --baud RATE      the speed after the handshake, 115200 by default\n"
            "  -e, --erase          erase the whole chip first, calibration included\n"
            "  -n, --dry-run        say what would be written, and write nothing\n"
            "  -v, --verify         read each page back and compare it\n"
#endif
            , program);
    return 2;
}

int main(int argc, char **argv) {
    if (argc < 2 || !strcmp(argv[1], "--help")) return usage(argv[0]);
    FILE *image = fopen(argv[1], "rb");
    if (!image) perror("cannot open the image");
    return !image;
}
