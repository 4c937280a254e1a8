"""One file a rule. Each claims the entries of the ledger that it has evidence for, and treats both builds alike."""
