"""Mach-O, thin and universal."""
