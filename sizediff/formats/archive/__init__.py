"""Static archives."""
