"""Text that is not plain UTF-8, and what a reply says about it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmcache.index.doubts import doubts
from llmcache.text import decode_with_guess, with_plain_line_ends
from llmcache.workspace.source import Source
from tests.support.paths import FIXTURES

CODE = (FIXTURES / "languages/python.py").read_text().encode("ascii", "ignore").decode()


@pytest.mark.parametrize("above", ["", CODE * 30], ids=["short", "long"])
@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", "Größe"),
        ("cp1252", "São Paulo"),
        ("cp1252", "it’s 5 €"),
        ("cp1252", "año"),
        ("cp932", "かごの中の商品の数を返します。"),
        ("gbk", "返回购物车中商品的数量。"),
        ("euc_kr", "장바구니에 담긴 상품의 수를 반환합니다."),
        ("cp1251", "Возвращает число товаров в корзине."),
        ("cp1250", "Zwraca liczbę produktów w koszyku, także usuniętych."),
    ],
)
def test_a_few_words_in_a_legacy_encoding_are_read_as_a_guess(encoding, words, above):
    text = f'{above}def size():\n    return "{words}"\n'
    decoded = decode_with_guess(text.encode(encoding))
    assert decoded.text.endswith(f'"{words}"\n')
    assert words.encode(encoding).decode(decoded.guessed_encoding) == words


def test_a_declared_encoding_is_believed():
    text = "#!/usr/bin/python\n# coding: koi8-r\nyes = 'да'\n"
    assert decode_with_guess(text.encode("koi8-r")).text == text


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]),
)
def test_utf8_and_text_with_a_byte_order_mark_are_certain(text, encoding):
    text += CODE
    mark = "\ufeff" if encoding.endswith("e") else ""
    assert decode_with_guess((mark + text).encode(encoding)) == (with_plain_line_ends(text), "")


def test_show_gives_the_letters_that_were_saved(workspace):
    workspace.write({"a.py": 'def size():\r\n    return "Größe"\r\n'.encode("cp1252")})
    assert '2\t    return "Größe"' in workspace.cli("show", "a.py", "size")


def test_a_guess_is_named_only_for_lines_that_it_can_change():
    source = Source("a.py", "a = 1\nb = 'Größe'\n".encode("cp1252"), "python")
    warning = "The encoding was guessed as Windows-1252; characters outside ASCII may be wrong."
    assert [doubts(source, None, lines) for lines in (None, range(1, 2), range(2, 3))] == [
        warning,
        "",
        warning,
    ]


@given(st.binary() | st.just(bytes(range(256)) * 9))
def test_any_bytes_have_at_most_their_encoding_doubted(data):
    assert doubts(Source("a.c", data, "c"), None).split(" as ")[0] in ("", "The encoding was guessed")
