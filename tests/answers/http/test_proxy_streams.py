"""A seeded fuzz of streams through the real proxy: the bytes never change, and only a whole one is kept."""

import json
from itertools import count, pairwise

import httpx2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import upstreams
from tests.support.upstreams import COMPLETIONS, MESSAGES, Upstream, serving, streamed

EVENTS = {MESSAGES: upstreams.message_events, COMPLETIONS: upstreams.completion_events}
# Text that looks like the protocol, and characters that only Python takes for line ends.
TRAPS = [
    "\n\ndata: [DONE]\n\n",
    'event: message_stop\ndata: {"type":"message_stop"}',
    "\u2028\x85",
    "é日本😀",
]
pieces = st.lists(st.text(min_size=1) | st.sampled_from(TRAPS), min_size=1, max_size=5)
paths = st.sampled_from([MESSAGES, COMPLETIONS])


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    """Sends a stream in arbitrary chunks, checks what the client gets, and tells if a repeat was a hit."""
    numbers = count()

    def kept(path, stream, data, *, breaks_off=False):
        cuts = data.draw(st.sets(st.integers(0, len(stream)), max_size=8))
        chunks = [stream[start:end] for start, end in pairwise([0, *sorted(cuts), len(stream)])]
        upstream.script.append(streamed(chunks, breaks_off=breaks_off))
        request = {"stream": True, "messages": [{"role": "user", "content": f"Question {next(numbers)}"}]}
        received, broke = b"", False
        try:
            with client.stream("POST", path, json=request) as response:
                for chunk in response.iter_raw():
                    received += chunk
        except httpx2.RemoteProtocolError:
            broke = True
        assert (received, broke) == (stream, breaks_off)
        again = client.post(path, json=request)
        hit = again.headers["x-llmcache-cache"] == "hit"
        assert again.content == stream if hit else b"answer" in again.content
        return hit

    with (
        Upstream() as upstream,
        serving(tmp_path_factory.mktemp("serve"), upstream.url, upstream.url) as server,
        httpx2.Client(base_url=server.url) as client,
    ):
        yield kept
    assert "Traceback" not in server.log.read_text()


@given(paths, pieces, st.sampled_from([b"\n", b"\r\n", b"\r"]), st.data())
def test_a_whole_stream_is_replayed_in_any_legal_spelling(kept, path, pieces, line_end, data):
    events = EVENTS[path](pieces)
    noise = [b": keep-alive\n\n", b"retry: 100\n\n", *([upstreams.event("next_year")] * (path == MESSAGES))]
    events.insert(data.draw(st.integers(1, len(events) - 1)), data.draw(st.sampled_from(noise)))
    stream = b"".join(events).replace(b"\ndata: ", data.draw(st.sampled_from([b"\ndata: ", b"\ndata:"])))
    assert kept(path, stream.replace(b"\n", line_end), data)


@given(paths, pieces, st.booleans(), st.data())
def test_a_stream_cut_anywhere_is_not_stored(kept, path, pieces, breaks_off, data):
    stream = b"".join(EVENTS[path](pieces))
    assert not kept(path, stream[: -data.draw(st.integers(1, len(stream)))], data, breaks_off=breaks_off)


@given(paths, pieces, st.data())
def test_a_stream_with_an_error_or_garbage_in_it_is_not_stored(kept, path, pieces, data):
    events = EVENTS[path](pieces)
    faults = [
        upstreams.event("error", error={"type": "overloaded_error"}),
        b'data: {"a\n\n',
        b"data: \xff\n\n",
    ]
    events.insert(data.draw(st.integers(0, len(events))), data.draw(st.sampled_from(faults)))
    assert not kept(path, b"".join(events), data)


@given(paths, pieces, st.data())
def test_a_stream_that_lacks_part_of_its_frame_is_not_stored(kept, path, pieces, data):
    events = EVENTS[path](pieces)
    del events[data.draw(st.sampled_from([0, 1, -3, -2, -1] if path == MESSAGES else [-2, -1]))]
    assert not kept(path, b"".join(events), data)


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)
names = st.sampled_from(["index", "delta", "usage", "message", "content", "choices", "content_block"])
values = st.recursive(scalars, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(names, inner))


@settings(max_examples=200)
@given(paths, names, values, st.data())
def test_an_event_of_any_shape_is_passed_on(kept, path, name, value, data):
    events = EVENTS[path](["text"])
    index = data.draw(st.integers(0, len(events) - 2))
    head, _, fields = events[index].partition(b"data: ")
    events[index] = head + b"data: %s\n\n" % json.dumps(json.loads(fields) | {name: value}).encode()
    kept(path, b"".join(events), data)
