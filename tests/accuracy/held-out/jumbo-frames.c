// Accept jumbo frames. The pool is a static inside a function.
#include "planted.h"

#ifdef NEW
#define MTU 9000
#else
#define MTU 1500
#endif

struct buffer { uint32_t length; uint8_t bytes[MTU]; };

NOINLINE struct buffer *next_buffer(void) {
    static struct buffer pool[4];
    static unsigned turn;
    return &pool[turn++ & 3];
}

int main(void) {
    struct buffer *buffer = next_buffer();
    for (buffer->length = 0; BOARD->status & 1 && buffer->length < MTU;) buffer->bytes[buffer->length++] = BOARD->rx;
    return next_buffer()->bytes[BOARD->adc];
}
