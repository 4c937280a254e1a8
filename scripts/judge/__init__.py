"""What scripts/judge-references needs. Nothing here but `table` imports sizediff."""
