"""Stores the answer cache's bytes, in LMDB or in Redis."""
