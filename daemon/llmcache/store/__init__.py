"""Opens what persists: LMDB on this machine, and Redis for a team."""
