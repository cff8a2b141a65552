"""Shares summaries with a team through Redis."""
