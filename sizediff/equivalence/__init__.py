"""Whether two builds hold the same code and data: --contents, --identical and instruction diffs."""
