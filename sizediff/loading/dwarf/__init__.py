"""Joins a binary's symbols to the DWARF that describes them, wherever that is kept."""
