"""What takes the bytes themselves: inlining, calls, disassembly and contents. May reopen the binaries."""
