"""One folder a format: from bytes to sections and symbols as the file declares them. No policy."""
