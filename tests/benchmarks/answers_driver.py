"""Runs one job, read as JSON from stdin, against llmcache or Sulci. Each runs this in its own environment."""

import json
import sys
import time


def open_cache(name, folder):
    if name == "llmcache":
        from llmcache.answers import Cache

        return Cache(folder)
    from sulci import Cache

    return Cache(backend="sqlite", db_path=folder, telemetry=False)


def main():
    """Runs steps: ["clear"], ["set", question, options] or ["get", question, options, store a miss]."""
    job = json.load(sys.stdin)
    start = time.perf_counter()
    cache = open_cache(job["name"], job["folder"])
    results = []
    for verb, *arguments in job["steps"]:
        if verb == "clear":
            cache.clear()
            continue
        question, options, *store = arguments
        options = options if job["name"] == "llmcache" else {}
        hit = False
        if verb == "get":
            before = time.perf_counter()
            hit = cache.get(question, **options)[0] is not None
            after = time.perf_counter()
            results.append({"hit": hit, "seconds": after - before, "since_import": after - start})
        if verb == "set" or (store[0] and not hit):
            cache.set(question, "an answer", **options)
    print(json.dumps(results))


if __name__ == "__main__":
    main()
