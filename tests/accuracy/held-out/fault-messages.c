// Reword the fault messages. The table that points to them keeps its size.
#include "planted.h"

const char *const fault_text[] = {
#ifdef NEW
    "no fault has been recorded",
    "the motor drew more current than the limit allows",
    "the supply fell below 10.5 V while the motor was running",
    "the heat sink is too hot; wait for it to cool down",
    "the encoder gave no pulse for a whole second",
    "the stored settings are damaged, so the defaults are in use",
#else
    "ok", "overcurrent", "undervoltage", "overheated", "stalled", "bad settings",
#endif
};

NOINLINE void print(const char *text) {
    while (*text) BOARD->tx = *text++;
}

int main(void) {
    unsigned fault = BOARD->fault;
    print("controller state: ");
    if (fault < 6) print(fault_text[fault]);
    return 0;
}
