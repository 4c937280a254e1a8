// Two commits in one release: a finer gamma curve, and a checksum on the settings that are loaded.
#include "planted.h"

#ifdef FINER
#define LEVELS 256
#else
#define LEVELS 32
#endif

const uint16_t gamma_curve[LEVELS] = {0, 1, 3, 7, 14, 25, 41, 62, 90, 125, [LEVELS - 1] = 4095};
uint8_t settings[48];

#ifdef CHECKED
static NOINLINE uint32_t mix(uint32_t hash, uint32_t word) {
    word *= 0xcc9e2d51;
    hash ^= (word << 15 | word >> 17) * 0x1b873593;
    return (hash << 13 | hash >> 19) * 5 + 0xe6546b64;
}

static NOINLINE uint32_t checksum(const uint8_t *bytes, unsigned count) {
    uint32_t hash = count;
    for (; count >= 4; count -= 4, bytes += 4) hash = mix(hash, bytes[0] | bytes[1] << 8 | bytes[2] << 16 | bytes[3] << 24);
    while (count--) hash = mix(hash, *bytes++);
    hash = (hash ^ hash >> 16) * 0x85ebca6b;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35;
    return hash ^ hash >> 16;
}
#endif

NOINLINE int load_settings(unsigned count) {
    for (unsigned i = 0; i < count; i++) settings[i] = BOARD->rx;
#ifdef CHECKED
    if (checksum(settings, count) != BOARD->rx) return 0;
#endif
    return settings[0];
}

NOINLINE void set_level(unsigned level) { BOARD->pwm = gamma_curve[level % LEVELS]; }

int main(void) {
    set_level(load_settings(BOARD->rx & 31));
    return 0;
}
