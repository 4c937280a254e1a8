"""Everything about symbol names: demangling, unstable parts, splitting and patterns."""
