"""What --by takes. It stands apart so that the command line can offer it without importing NumPy."""

GROUPINGS = ("namespace", "template", "package", "file", "folder", "member", "section")
