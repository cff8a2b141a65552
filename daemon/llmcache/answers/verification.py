"""Tells whether two questions ask the same, by their words alone."""

import re
from collections.abc import Callable
from itertools import combinations, product
from typing import NamedTuple

from llmcache.answers import english
from llmcache.answers.wording import AGENT, Term, Wording, keys_of, parse

# Entailment overlooks a changed word in a long text, and is a guess when many words differ.
MAX_UNSURE_TERMS = 16
MAX_UNMATCHED = 4

_SAME_INTENTS = [{"", "what"}, {"", "steps"}, {"", "how"}, {"which code", "where"}, {"which code", "what"}]
_CLOSE_INTENTS = [{"what", "how"}, {"what", "steps"}, {"how", "steps"}, {"what", "amount"}, {"", "amount"}]
_OPPOSED_ROLES = [{"to", "from"}, {"to", "by"}, {"for", "from"}, {"for", "by"}]

Pairs = list[tuple[Term, Term]]


class ComparedText(NamedTuple):
    """One question, with the terms that the other lacks."""

    wording: Wording
    unmatched: list[Term]

    @property
    def weighty(self) -> list[Term]:
        return [term for term in self.unmatched if term.key not in keys_of(english.LIGHT)]


class Verdict(NamedTuple):
    difference: str = ""
    """Empty if the two are the same."""
    unsure: bool = False
    """Whether the difference may be harmless, for the models to judge."""
    is_edit: bool = False
    """Whether one is the other with a word changed or added, which is how near misses look."""


def compare(first: str, second: str, is_word: Callable[[str], bool]) -> Verdict:
    """Compares two questions, each an `essence`. `is_word` tells a real word from a typo."""
    if first == second:
        return Verdict()
    first = _respelled(first, second, is_word)
    wordings = parse(first), parse(_respelled(second, first, is_word))
    pairs = [pair for pair in product(wordings[0].terms, wordings[1].terms) if _same_term(*pair)]
    one, other = (
        ComparedText(wording, [term for term in wording.terms if all(term != pair[number] for pair in pairs)])
        for number, wording in enumerate(wordings)
    )
    one, other = _said(one, other), _said(other, one)
    # A word that occurs twice has no one place or role.
    single = [pair for pair in pairs if sum(pair[0] == a or pair[1] == b for a, b in pairs) == 1]
    if difference := (
        _different_request(one, other)
        or _different_terms(one, other)
        or _different_terms(other, one)
        or _different_details(*wordings, pairs)
        or _different_direction(*wordings, single)
    ):
        return Verdict(difference)
    if not pairs:
        return Verdict("they share no word")
    if unmatched := one.unmatched + other.unmatched:
        difference = "they differ in " + ", ".join(repr(term.text) for term in unmatched)
        return Verdict(difference, _can_be_judged(one, other), _is_edit(one, other))
    intents = {wording.intent for wording in wordings}
    other_roles = any(here.role != there.role and here.role and there.role for here, there in single)
    if intents in _CLOSE_INTENTS or (other_roles and all(intents)):
        return Verdict("they are put differently", True, _is_edit(one, other))
    return Verdict()


def _same_term(left: Term, right: Term) -> bool:
    return left.key == right.key or left.text == right.text


def _said(side: ComparedText, other: ComparedText) -> ComparedText:
    """Leaves out what goes without saying, unless the other question has a word of its own in that place."""
    wording = side.wording
    rivals = {rival.key for rival in other.unmatched}
    unsaid = set() if rivals & keys_of(english.UNSAID) else set(keys_of(english.UNSAID))
    if "where" in (wording.intent, other.wording.intent) and rivals <= unsaid | keys_of(english.ANSWER_NOUNS):
        unsaid |= keys_of(english.WHERE_IT_IS)
    if not rivals and other.wording.is_keywords:
        unsaid |= keys_of(english.LIGHT)
    if not other.wording.answer_noun and wording.answer_noun in keys_of(english.ANSWER_NOUNS):
        unsaid.add(wording.answer_noun)
    places = [term for term in side.unmatched if term.role == "in" or term == wording.terms[0]]
    unsaid |= {term.key for term in places} & keys_of(english.THE_PROJECT)
    return ComparedText(wording, [term for term in side.unmatched if term.key not in unsaid])


def _different_request(left: ComparedText, right: ComparedText) -> str:
    one, other = left.wording, right.wording
    intents = {one.intent, other.intent}
    # Other words may make up for another frame: "when is the best time", "what time of year".
    reworded = bool(left.weighty or right.weighty)
    if (
        len(intents) > 1
        and intents not in _SAME_INTENTS + _CLOSE_INTENTS
        and not (reworded and intents & {"", "what"})
    ):
        return "they want different kinds of answer"
    if one.material != other.material:
        return "the text after the colon or line break differs"
    if one.tense and other.tense and one.tense != other.tense:
        return "the tense differs"
    if {one.asks_for, other.asks_for} == {"subject", "object"} and not (left.weighty and right.weighty):
        return "the direction differs"
    if [term.key for term in left.unmatched + right.unmatched] == ["can"]:
        return "only one asks what is possible"
    words, others = one.text.lower().split(), other.text.lower().split()
    swapped = [{here, there} for here, there in zip(words, others, strict=False) if here != there]
    if len(swapped) == 1 and len(words) == len(others) and _is_telling(swapped[0]):
        return "they differ in " + ", ".join(map(repr, sorted(swapped[0])))
    return ""


def _is_telling(swapped: set[str]) -> bool:
    is_grammar = all(word in english.GRAMMAR or word in english.ROLES for word in swapped)
    return is_grammar and not any(swapped <= words for words in english.INTERCHANGEABLE)


def _different_terms(side: ComparedText, other: ComparedText) -> str:
    is_named = any(term.kind != "word" for term in side.wording.terms) or side.wording.names_code
    decisive = keys_of(english.DECISIVE) | (keys_of(english.RELATIONS) if is_named else set())
    # In a freer rewording such a word may be part of an idiom: "look after", "how long does it last".
    is_free = other.weighty and len(side.unmatched + other.unmatched) > 2
    is_free = is_free and decisive.isdisjoint(rival.key for rival in other.unmatched)
    for term in side.unmatched:
        if term.kind != "word" or _is_unit(term, side.wording) or (term.key in decisive and not is_free):
            return f"only one has {term.text!r}"
        for rival in other.unmatched:
            if _roots(term.key) & _roots(rival.key):
                return f"{term.text!r} is not {rival.text!r}"
    if side.weighty and not other.weighty and (last := side.weighty[-1]).role:
        phrase = [term for term in side.wording.terms if term.position > last.phrase]
        if all(term in side.unmatched for term in phrase):
            return f"only one is qualified by {last.text!r}"
    return ""


def _different_details(one: Wording, other: Wording, pairs: Pairs) -> str:
    if _figures(one) != _figures(other):
        return "the numbers, symbols or negations differ, or their order"
    for left, right in pairs:
        is_exact = "name" in (left.kind, right.kind) and one.names_code and other.names_code
        if left.text.lower() == right.text.lower():
            inner_case = not any(text.islower() or text.istitle() for text in (left.text, right.text))
            is_exact = is_exact or inner_case or (_is_unit(left, one) and 1 < len(left.text) <= 4)
        elif left.kind != right.kind:
            is_exact = False
        if is_exact and left.text != right.text:
            return f"{left.text!r} is not {right.text!r}"
    return ""


def _different_direction(one: Wording, other: Wording, pairs: Pairs) -> str:
    pairs = [pair for pair in pairs if pair[0].key not in keys_of(english.UNSAID)]
    for pair in pairs:
        if {"by" if term.phrase == AGENT else term.role for term in pair} in _OPPOSED_ROLES:
            return f"the direction differs at {pair[0].text!r}"
    for (first, first_there), (second, second_there) in combinations(pairs, 2):
        if (first.role, second.role) != (second_there.role, first_there.role):
            continue
        if first.role != second.role or _is_reversed(
            one, other, (first, second), (second_there, first_there)
        ):
            return f"{first.text!r} and {second.text!r} have changed places"
    return ""


def _is_reversed(one: Wording, other: Wording, here: tuple[Term, Term], there: tuple[Term, Term]) -> bool:
    """Tells whether two terms have swapped sides of one word, or are neighbours in both orders."""
    spans = [
        wording.terms[wording.terms.index(start) : wording.terms.index(end) + 1]
        for wording, (start, end) in ((one, here), (other, there))
    ]
    if not all(spans) or any(start.clause != end.clause for start, end in (here, there)):
        return False
    if any(term.key in ("or", "vs") for term in spans[0]):
        return False
    if here[0].role not in ("", "in") and all(start.phrase != end.phrase for start, end in (here, there)):
        return True
    if {term.key for term in spans[0][1:-1]} & {term.key for term in spans[1][1:-1]}:
        return bool(one.intent) == bool(other.intent)
    adjacent = all(end.position - start.position == 1 for start, end in (here, there))
    same_words = [term.text for term in here] == [term.text for term in there[::-1]]
    is_adverb = any(term.text.endswith("ly") for term in here)
    return adjacent and same_words and not is_adverb and one.intent == other.intent


def _can_be_judged(one: ComparedText, other: ComparedText) -> bool:
    """Tells whether both are short English questions, the kind that the models know."""
    wordings = one.wording, other.wording
    are_sentences = any(each.intent for each in wordings) or not any(each.is_keywords for each in wordings)
    return are_sentences and all(
        len(side.weighty) <= MAX_UNMATCHED
        and len(side.wording.terms) <= MAX_UNSURE_TERMS
        and all(term.text.isascii() for term in side.unmatched)
        for side in (one, other)
    )


def _is_edit(one: ComparedText, other: ComparedText) -> bool:
    words, others = sorted((side.wording.text.lower().split() for side in (one, other)), key=len)
    changed = sum(here != there for here, there in zip(words, others, strict=False))
    if set(words) <= set(others) or (len(words) == len(others) and changed <= 2):
        return True
    kept = [[term.key for term in side.wording.terms if term not in side.unmatched] for side in (one, other)]
    few = len(one.unmatched) <= 1 and len(other.unmatched) <= 1 and bool(one.weighty or other.weighty)
    intents = {one.wording.intent, other.wording.intent}
    return few and kept[0] == kept[1] and (len(intents) == 1 or intents in _SAME_INTENTS)


def _is_unit(term: Term, wording: Wording) -> bool:
    return any(other.position == term.position - 1 and other.text[-1].isdigit() for other in wording.terms)


def _figures(wording: Wording) -> list[str]:
    """Returns the numbers, symbols and negations, in order."""
    terms = sorted(wording.terms, key=lambda term: term.position)
    return [term.key for term in terms if not any(map(str.isalpha, term.key)) or term.key in ("not", "but")]


def _roots(key: str) -> set[str]:
    """Returns the stems that show "load" and "unload", or "low" and "lower", to be related."""
    rests = {key.removeprefix(prefix) for prefix in english.PREFIXES} | {re.sub("e(?:r|st)$", "", key)}
    return {key} | {rest for rest in rests if len(rest) > 2}


def _respelled(text: str, model: str, is_word: Callable[[str], bool]) -> str:
    """Mends a non-word that is a word of `model` with two letters swapped, or one dropped or doubled."""
    own, words = (set(re.findall(r"[a-z]+", each.lower())) for each in (text, model))
    missing: list[str] = sorted(words - own)

    def mend(found: re.Match[str]) -> str:
        slip: str = found[0]
        for word in missing if slip not in words else ():
            if word[0] == slip[0] and slip in _slips(word):
                is_swap = len(word) == len(slip)
                # "Form" for "from" is a slip too, though it is a word.
                if is_swap and (word in english.GRAMMAR or word in english.ROLES):
                    return word
                if not is_word(slip) and (is_word(word) or (is_swap and len(word) > 4)):
                    return word
        return slip

    return re.sub(r"(?<!\S)[a-z]{3,}(?![^\s,?])", mend, text)


def _slips(word: str) -> set[str]:
    places = range(1, len(word))
    swapped = {word[:at] + word[at + 1 : at + 2] + word[at] + word[at + 2 :] for at in places}
    dropped = {word[:at] + word[at + 1 :] for at in places if len(word) > 4}
    return swapped | dropped | {word[: at + 1] + word[at:] for at in places}
