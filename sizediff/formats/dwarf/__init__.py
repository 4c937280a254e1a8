"""DWARF, in whichever format holds it."""
