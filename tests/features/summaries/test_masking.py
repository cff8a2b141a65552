"""What of a source may leave the machine, and what must."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from llmcache.features.summaries.masking.credentials import masked
from llmcache.features.summaries.masking.worker import masked_source, secrets_in_source
from llmcache.features.summaries.provider.prompts import Material, file_request
from llmcache.model import Summaries
from llmcache.syntax.languages import LANGUAGES, language_for
from llmcache.syntax.outline import outline
from tests.support.model_api import ModelApi, module
from tests.support.paths import FIXTURES

# Each line is a file's ending, a tab, and a text with `{}` for the credential.
FORMS = [
    (ending, form.replace("\\n", "\n").replace("\\t", "\t") + "\n")
    for ending, form in (line.split("\t") for line in (FIXTURES / "credentials.txt").read_text().splitlines())
]
CREDENTIALS = [
    "hunter2",
    "Tr0ub4dor&3",
    "swordfish",
    "welcome",
    "otters juggle mangoes",
    "730412",
    "pässwörd",
]


@pytest.mark.parametrize(("ending", "form"), FORMS)
def test_no_part_of_a_credential_is_sent(ending, form):
    for credential in CREDENTIALS:
        if " " not in credential or "://" not in form:
            sent = masked_source(form.replace("{}", credential), language_for(f"a.{ending}"))
            assert not [part for part in re.findall(r"\w{4,}", credential) if part in sent], sent


@given(st.text(st.characters(categories=["L", "N", "P", "S"], exclude_characters='"\\$#'), min_size=4))
@settings(max_examples=40)
def test_what_is_sent_does_not_depend_on_a_literal(value):
    for language in ("python", "javascript", "ruby", "lua", "kotlin", "swift", "scala", "sql"):
        assert masked_source(f'a=f("x{value}")\n', language) == 'a=f("[masked]")\n'


@pytest.mark.parametrize(
    ("language", "text", "sent"),
    [
        ("python", "pin = 4821", "pin = [masked]"),
        ("c", "char k[] = {0x73, 0x77, 0x6f, 0x72};", "char k[] = {[masked]};"),
        ("c", "char k[] = {'s', 'w'};", "char k[] = {'[masked]', '[masked]'};"),
        ("ruby", "log_in password: :swordfish", "log_in password: :[masked]"),
        ("python", 'a = f"Hello {user.name}\\n"', 'a = f"[masked]{user.name}\\n"'),
        ("python", 'os.getenv("DB_HOST", "DB_HOST")', 'os.getenv("DB_HOST", "[masked]")'),
        ("python", "# It was AKIA" + "IOSFODNNSEXAMPLE until then.", "# It was [masked] until then."),
        ("shell", "docker login -u $USER --password abc", "docker login -u $USER --password [masked]"),
        # The grammar cannot take this.
        ("python", "(" * 5000 + '"swordfish"' + ")" * 5000, "(" * 5000 + '"[masked]"' + ")" * 5000),
    ],
    ids=lambda value: value[:30],
)
def test_a_value_is_masked_and_its_surroundings_are_not(language, text, sent):
    assert masked_source(text, language) == sent


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("python", 'def check(password, zeppelin=None):\n    """Tells whether the password matches."""\n'),
        ("python", "# Throttles zeppelins, which outrun their moorings.\nclass Base64User2(Model): pass\n"),
        ("python", "# Prüft die Größe des Warenkorbs.\n# 计算购物车的总价。\nLIMIT = 30\n"),
        ("python", '@app.route("/baskets/<int:id>")\ndef show(id): return ", ".join(id)\n'),
        ("typescript", 'import { a } from "@shop/zeppelin";\nit("moors a zeppelin", () => a);\n'),
        ("go", 'package a\nimport "github.com/shop/zeppelin"\n'),
        ("c", '#include <zlib.h>\n#include "shop/basket.h"\n'),
        ("shell", 'source ./lib/log.sh\nmoor() { git push --force "$REMOTE"; }\n'),
        ("make", "zeppelin: main.o\n\t$(CC) -o $@ $<\n"),
        ("sql", 'CREATE TABLE "Zeppelin" (\n  "hull" text,\n  password text\n);\n'),
        ("markdown", "# Zeppelins\n\nCall `moor_zeppelin` before dusk.\n"),
    ],
)
def test_names_imports_and_prose_are_sent(language, text):
    assert masked_source(text, language) == text


@given(
    st.lists(st.sampled_from([*(form for _, form in FORMS), '"', "'", "`", "\r", "é", "/*"]), max_size=8),
    st.sampled_from(list(LANGUAGES)),
)
@settings(max_examples=300)
def test_masking_keeps_every_line_in_its_place(pieces, language):
    text = "".join(pieces).replace("{}", "swordfish")
    assert masked_source(text, language).count("\n") == text.count("\n")


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("markdown", "# Set-up\n\n## Password: swordfish\n\nText.\n"),
        ("lua", 'handlers["swordfish"] = function(a)\n  print(a)\n  return a\nend\n'),
        ("javascript", 'class A {\n  "swordfish"(a) {\n    b(a);\n  }\n}\n'),
    ],
)
def test_a_symbols_name_is_masked_as_its_line_is(language, text):
    parsed = outline(text, language)
    assert "swordfish" in parsed.symbols[-1].name
    material = Material(masked_source(text, language).split("\n"), parsed)
    for known in (Summaries(), Summaries("An earlier summary.")):
        request = file_request(material, known, [n for n in material.own if n >= 0], 9000)
        assert "swordfish" not in request.text
    assert "[masked]" in request.text.partition("Outline:")[2]


def test_a_summary_may_quote_ordinary_literals_but_no_credential():
    text = (
        'PASSWORD = "just let me in"\nsmtp.login(user, "swordfish")\nClient("Tr0ub4dor&3")\n'
        'render("invoice", "markdown", "sha256", "Invalid token")\n'
    )
    secrets = secrets_in_source(text, "python")
    assert secrets >= {"just let me in", "swordfish", "Tr0ub4dor&3"}
    summary = "Renders an invoice as markdown, with its sha256; says Invalid token if the password is wrong."
    assert not [secret for secret in secrets if secret in summary]
    assert masked(summary) == summary
    assert (
        masked('Uses password="swordfish" at db://a:hunter2@b.')
        == 'Uses password="[masked]" at db://a:[masked]@b.'
    )


def test_no_credential_reaches_the_provider(project):
    forms = dict(FORMS)
    files = {f"a.{ending}": form.replace("{}", "swordfish") + "\n" * 200 for ending, form in forms.items()}
    with ModelApi() as api:
        project.write(files | {"b.py": module("moor")}).cli("summaries", "on", environment=api.environment)
        project.cli("index")
    assert len(api.requests) > len(forms) / 2
    assert "step 1 of moor" in api.sent
    assert "swordfish" not in api.sent
