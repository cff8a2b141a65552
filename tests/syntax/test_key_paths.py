"""The keys of settings files."""

import json
import time
from textwrap import dedent

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from inline_snapshot import snapshot

from llmcache.syntax.key_paths import key_at, read_keys

FORMATS = ["a.json", "a.yaml", "a.toml", "a.ini", "a.xml"]


def keys(path, text):
    return " ".join(
        f"{key.path}:{key.first}-{key.last}" for key in read_keys(path, dedent(text).lstrip("\n"))
    )


def test_yaml_with_lists_block_text_templates_and_documents():
    text = """
        jobs: &all  # a: b
          steps:
          - name: first
            run: |
              looks: like a key
              # and a comment

          - plain
          {{- if .Values.on }}
          "a b": http://host
          quoted:
            "one
            two: three"
        # above: the next
        ---
        kind: Pod
        """
    assert keys("a.yml.j2", text) == snapshot(
        "jobs:1-13 jobs.steps:2-8 jobs.steps[0]:3-6 jobs.steps[0].name:3-3 jobs.steps[0].run:4-6"
        " jobs.steps[1]:8-8 jobs.a b:10-10 jobs.quoted:11-13 kind:16-16"
    )


def test_json_with_comments_and_no_end():
    text = """
        { // "no": 1
          "a": [1, "x: ]", {"b": {}},
            {c:
              2}],
          /* "no": {
          */ "d": {
            "e": "\\"f\\": 1",
        """
    assert keys("a.jsonc", text) == snapshot("a:2-4 a[2]:2-2 a[2].b:2-2 a[3]:3-4 a[3].c:3-4 d:6-7 d.e:7-7")


def test_toml_with_long_values_and_repeated_tables():
    text = '''
        top = 1
        [tool."ruff"]  # no = 1
        text = """
        [no]
        no = 1"""
        list = [
          ["]"],
          "no = 1",
        ]

        [[bin]]
        a.b = 'x'
        [[bin]]
        '''
    assert keys("a.toml", text) == snapshot(
        "top:1-1 tool.ruff:2-9 tool.ruff.text:3-5 tool.ruff.list:6-9 bin[0]:11-12 bin[0].a.b:12-12"
        " bin[1]:13-13"
    )


def test_ini_properties_and_xml():
    assert keys("tox.ini", "[env:a]\ndeps =\n  no==1\n; no = 1\nb: 2\n") == snapshot(
        "env:a:1-5 env:a.deps:2-3 env:a.b:5-5"
    )
    assert keys("a.properties", "a.b=x\\\nno=1\nc = 2\n") == snapshot("a.b:1-2 c:3-3")
    assert keys("pom.xml", '<?xml?><a x=">">\n<!-- <no> -->\n<b/>\n<c><d>\n</c></a>') == snapshot(
        "a:1-5 a.b:3-3 a.c:4-5 a.c.d:4-5"
    )


def paths_in(value, prefix=""):
    steps = {f".{name}": each for name, each in value.items()} if isinstance(value, dict) else {}
    steps |= {f"[{n}]": each for n, each in enumerate(value)} if isinstance(value, list) else {}
    own = {(prefix + step)[1:] for step in steps if step[0] == "."}
    return own.union(*(paths_in(each, prefix + step) for step, each in steps.items()))


NAMES = st.text("ab-_", min_size=1, max_size=3)
VALUES = st.recursive(
    st.text("a: #-\n'\"{[", max_size=12),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(NAMES, VALUES, max_size=3))
def test_every_key_that_a_library_writes_is_found_and_no_value(value):
    for path, text in {"a.json": json.dumps(value, indent=1), "a.yaml": yaml.dump(value, width=10)}.items():
        assert {key.path for key in read_keys(path, text) if key.name[0] != "["} == paths_in(value)


@given(st.sampled_from(FORMATS), st.text("a:=-[]{}<>/\"'\\#, \n", max_size=40))
def test_any_text_has_keys_within_its_lines(path, text):
    found, lines = read_keys(path, text), text.count("\n") + 1
    assert all(1 <= key.first <= key.last <= lines for key in found)
    assert all(key.first <= n <= key.last for n in range(lines) if (key := key_at(found, n)))


@pytest.mark.parametrize("piece", ["[", '{"a":', "- ", "<a>", "<a ", '"', " ", "a ", "/*", "a=[\n", "<!--"])
def test_time_is_linear(piece):
    started = time.process_time()
    for path in FORMATS:
        assert all(len(key.lineage) <= 32 for key in read_keys(path, piece * 20_000)[-3:])
    assert time.process_time() - started < 2
