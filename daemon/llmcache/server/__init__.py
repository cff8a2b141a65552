"""Runs the daemon and its front ends, which translate between a protocol and the engine."""
