"""Connects a command or a bridge to the daemon, which it starts if need be.

An agent waits for a bridge at every start, so what a bridge imports leaves out `socket`, `typing` and psutil.
"""
