"""Hides credentials in a source before it is sent to a model."""
