// Give the barometer its own self test, in place of the inherited one.
#include "planted.h"

namespace drivers {
struct Sensor {
    virtual int read() { return 0; }
    virtual bool self_test() { return read() != -1; }
};

struct Thermometer : Sensor {
    int read() override { return BOARD->adc >> 2; }
};

struct Barometer : Sensor {
    int read() override { return BOARD->adc * 3 + 300; }
#ifdef NEW
    NOINLINE static unsigned prom_word(unsigned address) {
        BOARD->tx = 0xa0 | address << 1;
        while (BOARD->status & 2) {}
        unsigned high = BOARD->rx;
        return high << 8 | BOARD->rx;
    }

    bool self_test() override {
        unsigned remainder = 0;
        for (unsigned address = 0; address < 7; address++) {
            remainder ^= prom_word(address);
            for (int bit = 0; bit < 8; bit++) remainder = remainder & 0x8000 ? remainder << 1 ^ 0x3000 : remainder << 1;
        }
        return (remainder >> 12 & 15) == (prom_word(7) & 15);
    }
#endif
};
}

drivers::Thermometer thermometer;
drivers::Barometer barometer;
drivers::Sensor *sensors[] = {&thermometer, &barometer};

extern "C" int main() {
    drivers::Sensor *sensor = sensors[BOARD->rx & 1];
    return sensor->self_test() ? sensor->read() : -1;
}
