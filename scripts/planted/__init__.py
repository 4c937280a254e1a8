"""Planted changes, whose true cause is known: what `scripts/accuracy` reads, builds and scores."""
