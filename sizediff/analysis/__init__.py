"""Answers computed from loaded binaries. No file access."""
