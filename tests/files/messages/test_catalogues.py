"""What each format has to tell the handling of its messages."""

import shutil
import subprocess

import pytest
import yaml

from files.documents.stand_in import translated
from stand_in_network import StandIn

RAILS = """\
en:
  date:
    abbr_day_names: [Sun, Mon, Tue, Wed, Thu, Fri, Sat]
    order: [year, month, day]
  number:
    round_mode: default
  prompt: year
"""


def test_rails_keeps_its_settings_and_gets_cldrs_days():
    french = yaml.safe_load(translated("en.yml", RAILS, language="fr"))["fr"]
    assert french["date"]["abbr_day_names"][:4] == ["dim.", "lun.", "mar.", "mer."]
    assert french["date"]["order"] == ["year", "month", "day"]
    assert (french["number"]["round_mode"], french["prompt"]) == ("default", "YEAR")


def test_a_java_format_message_doubles_its_apostrophes():
    pot = '#, java-format\nmsgid "The water in {0}"\nmsgstr ""\n'
    assert "msgstr \"L''eau de {0}\"" in translated("a.pot", pot, lambda _: "L'eau de {0}", "fr")


def test_a_new_percent_sign_beside_androids_placeholder_is_doubled():
    text = (
        '<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">'
        '<string name="a">Half of <xliff:g id="who">%1$s</xliff:g></string></resources>'
    )
    assert ">50 %% de <xliff:g" in translated("strings.xml", text, lambda _: "50 % de {0}", "fr")


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="gettext is not installed")
@pytest.mark.parametrize("sign", "_&")
def test_msgfmt_finds_one_access_key_in_each_label(sign):
    labels = [
        "_Open the last file that was used",
        "Import Bills & _Letters…",
        "&Save",
        "A & B side",
    ]
    text = translated("a.pot", "".join(f'msgid "{label}"\nmsgstr ""\n\n' for label in labels))
    command = ["msgfmt", f"--check-accelerators={sign}", "-o", "-", "-"]
    assert subprocess.run(command, input=text.encode(), capture_output=True).stderr == b""
    assert 'msgstr "IMPORT BILLS & _LETTERS…"' in text


@pytest.mark.parametrize("code", ["--output=FILE", ">= 5", "x = 5", "%name%", "<%= user %>", "→"])
def test_no_network_reads_a_code_in_a_plain_text_either(code):
    network = StandIn(str.swapcase)
    assert network.translate(f"Now use {code} here.").text == f"nOW USE {code} HERE."
    assert code not in network.read[0]
