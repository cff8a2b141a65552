"""Records and reports what llmcache saves and costs. `docs/savings.md` gives the formula."""
