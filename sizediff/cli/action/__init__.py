"""The steps of action.yml. They are no part of the command line's interface."""
