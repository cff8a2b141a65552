"""Finds, buys, stores and shares model-written summaries."""
