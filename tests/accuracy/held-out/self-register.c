// Build the CRC table at start-up, from a constructor that nothing calls.
#include <stdint.h>

uint32_t crc_table[256];

#ifdef NEW
__attribute__((noinline)) static uint32_t crc_of_byte(uint32_t value, uint32_t polynomial) {
    for (int bit = 0; bit < 8; bit++) value = value & 1 ? value >> 1 ^ polynomial : value >> 1;
    return value;
}

__attribute__((constructor)) static void fill_crc_table(void) {
    for (uint32_t byte = 0; byte < 256; byte++) crc_table[byte] = crc_of_byte(byte, 0xedb88320);
}
#endif

int main(int argc, char **argv) {
    uint32_t crc = ~0u;
    for (const char *at = argv[argc - 1]; *at; at++) crc = crc >> 8 ^ crc_table[(crc ^ *at) & 255];
    return crc == 0;
}
