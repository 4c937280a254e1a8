"""The facts about one opened binary, each worked out on first use."""
