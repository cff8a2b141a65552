"""Defines what the daemon and its clients agree on. `protocol/README.md` is the specification."""
