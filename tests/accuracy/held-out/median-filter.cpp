// Give each channel a window of its own length and type, where all had the same.
#include "planted.h"

namespace dsp {
template <typename T, int N> NOINLINE T median(volatile uint32_t *source) {
    T window[N];
    for (int filled = 0; filled < N; filled++) {
        T sample = static_cast<T>(*source);
        int at = filled;
        for (; at > 0 && window[at - 1] > sample; at--) window[at] = window[at - 1];
        window[at] = sample;
    }
    return window[N / 2];
}
}

extern "C" int main() {
    BOARD->tx = dsp::median<int16_t, 15>(&BOARD->adc);
#ifdef NEW
    BOARD->tx = dsp::median<uint8_t, 31>(&BOARD->rx);
    BOARD->tx = dsp::median<int32_t, 21>(&BOARD->ticks);
    BOARD->tx = dsp::median<uint16_t, 63>(&BOARD->pwm);
#else
    BOARD->tx = dsp::median<int16_t, 15>(&BOARD->rx);
    BOARD->tx = dsp::median<int16_t, 15>(&BOARD->ticks);
    BOARD->tx = dsp::median<int16_t, 15>(&BOARD->pwm);
#endif
    return 0;
}
