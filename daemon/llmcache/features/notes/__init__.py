"""Keeps Claude's answers as notes on the code, and shows each while the code under it is unchanged."""
