"""Results become documents once, in `views`; one small renderer a format turns a document into text."""
