// Stop offering ADPCM. Its entry now names the decoder that refuses.
#include "planted.h"

struct codec { unsigned tag; int (*decode)(const uint8_t *, unsigned); };

static int decode_pcm(const uint8_t *in, unsigned count) {
    for (unsigned i = 0; i < count; i++) BOARD->pwm = in[i] << 8;
    return 0;
}

static int refuse(const uint8_t *in, unsigned count) { return -1; }

#ifndef NEW
static const uint16_t step_sizes[48] = {
    7, 8, 9, 10, 11, 12, 13, 14, 16, 17, 19, 21, 23, 25, 28, 31, 34, 37, 41, 45, 50, 55, 60, 66,
    73, 80, 88, 97, 107, 118, 130, 143, 157, 173, 190, 209, 230, 253, 279, 307, 337, 371, 408, 449, 494, 544, 598, 658,
};

static NOINLINE int expand_nibble(unsigned nibble, int *index) {
    int step = step_sizes[*index], change = step >> 3;
    if (nibble & 4) change += step;
    if (nibble & 2) change += step >> 1;
    if (nibble & 1) change += step >> 2;
    *index += nibble & 4 ? 2 * (nibble & 3) + 2 : -1;
    *index = *index < 0 ? 0 : *index > 47 ? 47 : *index;
    return nibble & 8 ? -change : change;
}

static int decode_adpcm(const uint8_t *in, unsigned count) {
    int sample = 0, index = 0;
    for (unsigned i = 0; i < count; i++) {
        BOARD->pwm = sample += expand_nibble(in[i] & 15, &index);
        BOARD->pwm = sample += expand_nibble(in[i] >> 4, &index);
    }
    return 0;
}
#else
#define decode_adpcm refuse
#endif

const struct codec codecs[] = {{1, decode_pcm}, {17, decode_adpcm}, {85, refuse}, {3, decode_pcm}};
uint8_t block[64];

int main(void) {
    const struct codec *codec = &codecs[BOARD->rx & 3];
    BOARD->tx = codec->tag;
    return codec->decode(block, BOARD->rx & 63);
}
