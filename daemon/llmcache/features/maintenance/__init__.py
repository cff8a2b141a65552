"""Implements the commands that look after the daemon: `index`, `watch`, `status` and `gc`."""
