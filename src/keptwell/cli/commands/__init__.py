"""The commands, a module for each group. Every module here has an `app`, which is added at the top level."""
