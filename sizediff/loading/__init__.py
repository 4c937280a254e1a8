"""From what a file declares to a Binary in which each byte has one owner."""
