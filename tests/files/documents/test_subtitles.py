import re

import pysubs2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from files.documents.stand_in import PROSE, asked, each_word, given_back, run, translated

SRT = """\
1
00:00:01,000 --> 00:00:02,500
A woman is reading a
book, and her dog

2
00:00:02,600 --> 00:00:04,000
<i>is asleep.</i>

3
00:00:05,000 --> 00:00:06,000
- Who is there?
- Nobody
"""
VTT = """\
WEBVTT

NOTE Not for viewers

intro
00:01.000 --> 00:02.000 align:start
<v Anna>Salt &amp; pepper.
"""
ROLLING = """\
WEBVTT
Kind: captions
Language: en

00:00:01.000 --> 00:00:02.990 align:start position:0%
\x20
the<00:00:01.400><c> dog</c><00:00:01.900><c> is</c>

00:00:02.990 --> 00:00:03.000 align:start position:0%
the dog is
\x20

00:00:03.000 --> 00:00:05.000 align:start position:0%
the dog is
in<00:00:03.400><c> the</c><00:00:03.900><c> garden</c>
"""
CUES = st.lists(st.lists(PROSE | PROSE.map("<i>{}</i>".format), min_size=1, max_size=2), max_size=6)


def srt(cues):
    return "".join(
        f"{n + 1}\n00:00:0{n},000 --> 00:00:0{n},900\n" + "\n".join(lines) + "\n\n"
        for n, lines in enumerate(cues)
    )


def test_a_sentence_is_translated_whole_and_shared_out():
    sentence = "A woman is reading a book, and her dog is asleep."
    assert asked("film.srt", SRT) == [sentence, "- Who is there?", "- Nobody"]
    german = {sentence: "Eine Frau liest gerade ein gutes Buch, und ihr Hund schläft."}
    text = translated("film.srt", SRT, lambda text: german.get(text, text.upper()))
    assert [cue.text for cue in pysubs2.SSAFile.from_string(text)] == [
        r"Eine Frau liest\Ngerade ein gutes Buch,",
        r"{\i1}und ihr Hund schläft.{\i0}",
        r"- WHO IS THERE?\N- NOBODY",
    ]


def test_webvtt_keeps_its_notes_settings_and_voices():
    assert translated("film.vtt", VTT) == VTT.replace("Salt", "SALT").replace("pepper", "PEPPER")


def test_rolling_captions_are_read_once_and_roll_on():
    assert asked("talk.vtt", ROLLING) == ["the dog is in the garden"]
    wanted = re.sub("<[^>]*>", "", ROLLING).replace(": en", ": de")
    for words in ("the dog is", "in the garden"):
        wanted = wanted.replace(words, words.upper())
    assert translated("talk.vtt", ROLLING) == wanted


def test_a_blank_line_inside_an_srt_cue_does_not_end_it():
    text = srt([["I tried the door,", "", "but it was closed."], ["Go."]])
    assert translated("film.srt", text) == text.upper().replace(",\n\n", ",\n")


@pytest.mark.parametrize("gap", ["\n", "\n \n", "\n\n\n"])
@pytest.mark.parametrize("name", ["film.srt", "film.vtt"])
def test_times_start_a_cue_whatever_stands_above_them(name, gap):
    text = srt([["Go."], ["Stay."]]).replace("\n\n", gap)
    text = f"WEBVTT\n\n{text.replace(',', '.')}" if name == "film.vtt" else text
    assert translated(name, text) == text.upper()


def test_a_translation_that_would_read_as_times_is_not_written():
    output, _ = run("film.srt", srt([["Go."]]), lambda _: "0:01 --> go")
    assert (output.text, output.findings[0].kind) == (srt([["Go."]]), "untranslated")


@given(CUES)
def test_the_identity_gives_subtitles_back(cues):
    assert given_back("film.srt", srt(cues)) == srt(cues)


@given(CUES.filter(bool))
def test_the_times_stay_and_every_word_is_shown_once(cues):
    longer = each_word(lambda word: f"{word} und")
    before = pysubs2.SSAFile.from_string(srt(cues))
    after = pysubs2.SSAFile.from_string(translated("film.srt", srt(cues), longer))
    assert [(cue.start, cue.end) for cue in after] == [(cue.start, cue.end) for cue in before]
    assert all(cue.plaintext for cue in after)
    words = " ".join(cue.plaintext for cue in after).split()
    assert words == longer(" ".join(cue.plaintext for cue in before)).split()
