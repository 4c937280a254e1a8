"""The thin layer that joins loading, analysis and reports. The library and the command line both call it."""
