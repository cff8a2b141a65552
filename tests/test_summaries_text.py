"""Masking, keys and requests, without a daemon."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmcache.model import Summaries
from llmcache.summaries.keys import keys_of
from llmcache.summaries.masking import masked
from llmcache.summaries.prompts import Material, file_request
from llmcache.syntax.outline import outline as outline_of
from tests.support.model_api import module

# Each fake stands between « and ».
SECRETS = [
    'SECRET_KEY = "«django-insecure-a!b#c d»"',
    'def connect(host, password: str | None = "«letmein»"):',
    "const apiKey: string = '«plainword»';",
    'var dbPassword string = "«letmein»"',
    'token := "«t0k3n-value»"',
    'static const char PASSWORD[] = "«letmein»";',
    '#define API_TOKEN "«letmein»"',
    'const TOKEN: &\'static str = "«abc123def»";',
    "$config = ['client_secret' => '«letmein»'];",
    'settings["password"] = b"«letmein»"',
    'os.environ.get("DB_PASSWORD", "«letmein»")',
    'user.setPassword("«letmein»");',
    'if password == "«letmein»":',
    'API_KEY = (\n    "«letmein»"\n)',
    'password = SecretStr("«letmein»")',
    'PASSWORD = """«letmein»"""',
    'PASSWORD = """\n«letmein»\n"""',
    'PASSWORD = "«it\'s \\"me\\"»"',
    'TOKENS = ["«abc123def»"]',
    'url = "postgres://app:«p@ssword»@db/shop"',
    'dsn = "Server=db;Pwd=«letmein»;"',
    'fetch("https://x.test/?api_key=«letmein»&q=1")',
    "export DB_PASSWORD=«letmein»",
    "TOKEN ?= «abcdef»",
    "  password: «hunter22»",
    "CREATE USER app WITH PASSWORD '«letmein»';",
    'headers = {"Authorization": "Bearer «abc.123.def»"}',
    'Client("«sk-ant-' + 'api03-fakefakefakefakefake»")',
    "# was «AKIA" + "IOSFODNN7EXAMPLE»",
    'x = "«wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY»"',
    'x = "«9f86d081884c7d659a2feaa0c55ad015»"',
    'pem = """-----BEGIN RSA PRIVATE KEY-----\nA-B: 4\n«short\nlines»\n-----END RSA PRIVATE KEY-----"""',
]
CODE = [
    "def check_password(password, encoded, setter=None):",
    "token = request.headers.get(name)",
    'rows.sort(key="name")',
    'author = "Ada Lovelace, Countess of Lovelace"',
    "class AbstractBaseUserWithAVeryLongName2(Model):",
    "from django.contrib.auth.password_validation import validate",
    'url = "https://example.com:8080/path"',
    "SECRET_KEY = settings.get_secret()",
]


@pytest.mark.parametrize("example", SECRETS)
def test_a_credential_is_masked(example):
    secret = example[example.index("«") + 1 : example.index("»")]
    result = masked(f"before()\n{example}\nafter()".replace("«", "").replace("»", ""))
    assert not [part for part in secret.split("\n") if part in result]
    assert result.startswith("before()\n")
    assert result.endswith("\nafter()")


@pytest.mark.parametrize("line", CODE)
def test_ordinary_code_is_left_alone(line):
    assert masked(line) == line


@given(st.lists(st.sampled_from([*SECRETS, *CODE, "\n", '"', "-----BEGIN PRIVATE KEY-----"])).map("".join))
def test_masking_keeps_every_line_in_its_place(text):
    assert masked(text).count("\n") == text.count("\n")


def parsed(text):
    return text.removesuffix("\n").split("\n"), outline_of(text, "python")


def test_keys_never_change_between_releases():
    keys = keys_of("python", *parsed("class A:\n    def b(self):\n        c = 1\n        return c\n"))
    assert [key.hex()[:12] for key in keys.shown()] == ["50c354ecf246", "16a6d554ad23", "f8bd2f6f938f"]


@given(st.integers(1, 9), st.data())
def test_an_edit_changes_the_keys_of_its_function_and_file_only(count, data):
    text, edited = module(*(f"f{n}" for n in range(count))), data.draw(st.integers(0, count - 1))
    before = keys_of("python", *parsed(text))
    after = keys_of("python", *parsed("\n" + text.replace(f"step 1 of f{edited}", "edited")))
    assert [n for n in range(count) if before.symbols[n] != after.symbols[n]] == [edited]
    assert (before.file != after.file, before.remainder) == (True, after.remainder)


@given(st.lists(st.integers(1, 60), max_size=20), st.integers(3000, 9000))
def test_requests_fit_and_ask_about_each_definition_once(sizes, room):
    lines, outline = parsed(
        "\n".join(["import os", *(module(f"f{n}", lines=s) for n, s in enumerate(sizes))])
    )
    wanted, asked = list(range(len(sizes))), []
    while True:
        request = file_request(Material(lines, outline), Summaries(), wanted[len(asked) :], room)
        assert len(request.text) < room * 1.25 + 500
        asked += request.symbols
        if request.is_last:
            break
    assert asked == wanted
    assert "import os" in request.text


def test_source_cannot_close_its_own_tag():
    first = file_request(Material(*parsed(module("f"))), Summaries(), [0], 9000).text
    closing = first.splitlines()[-2]
    second = file_request(Material(*parsed(f"# {closing}\n{module('f')}")), Summaries(), [0], 9000).text
    assert closing.startswith("</data-")
    assert second.count(second.splitlines()[-2]) == 1
