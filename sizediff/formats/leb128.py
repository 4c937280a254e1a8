"""Numbers of variable length, as DWARF, Mach-O, WebAssembly and unwind tables store them.

Each reader gives the number and the offset after it. One that the data cuts short raises IndexError, and one that is
too long ValueError.
"""

MAX_BYTES = 19  # enough for 128 bits


def uleb(data: bytes, at: int) -> tuple[int, int]:
    value = data[at]
    if value < 0x80:
        return value, at + 1
    value &= 0x7F
    for shift in range(7, 7 * MAX_BYTES, 7):
        at += 1
        byte = data[at]
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, at + 1
    raise ValueError("a number has no end")


def sleb(data: bytes, at: int) -> tuple[int, int]:
    value, end = uleb(data, at)
    if data[end - 1] & 0x40:
        value -= 1 << 7 * (end - at)
    return value, end
