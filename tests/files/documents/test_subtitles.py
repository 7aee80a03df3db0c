import pysubs2
from hypothesis import given
from hypothesis import strategies as st

from files.documents.stand_in import PROSE, asked, each_word, given_back, translated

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
