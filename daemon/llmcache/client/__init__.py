"""Connects a command or a bridge to the daemon, which it starts if need be."""
