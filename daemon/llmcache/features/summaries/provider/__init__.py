"""Calls a model's API, within the daily cap."""
