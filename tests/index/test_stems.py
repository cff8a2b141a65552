"""The forms of a word outside English."""

import pytest

from llmcache.index.terms import stem_keys


@pytest.mark.parametrize(
    "forms",
    [
        "Отправка отправки отправить отправляет отправление",
        "список списков списке",
        "создать создание создаёт",
        "χρήστης χρήστες",
        "Auftrag Aufträge",
        "Größe Größen",
        "Bestellung Bestellungen",
        "configuración configuraciones configuracion",
        "donnée données",
        "validação validações",
    ],
)
def test_the_forms_of_a_word_share_a_stem(forms):
    assert len({stem_keys(word) for word in forms.split()}) == 1


def test_different_words_do_not():
    words = ["переменная", "перемещение", "перевод", "срок", "строка", "строй", "given", "give"]
    assert len({stem_keys(word) for word in words}) == len(words)
