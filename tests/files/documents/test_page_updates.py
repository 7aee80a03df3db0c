import pytest

from files.documents.stand_in import Translation
from twinserve_models.errors import DataError

DOOR, WINDOW = "Open the door slowly.", "Close every window behind you."
CAT, WATER = "The cat sleeps.", "Do not drink the water."
DRAFTS = {
    DOOR: "Öffnen Sie die Tür langsam.",
    WINDOW: "Schließen Sie jedes Fenster hinter sich.",
    f"{DOOR} {WINDOW}": "Öffnen Sie die Tür langsam. Schließen Sie jedes Fenster hinter sich.",
    CAT: "Die Katze schläft.",
    WATER: "Trinken Sie das Wasser nicht.",
}
TUER, FENSTER, KATZE = "Öffne die Tür langsam.", "Schließe jedes Fenster.", "Die Katze pennt."


def page(*paragraphs):
    return "\n\n".join(paragraphs) + "\n"


def cues(*pairs):
    return "\n".join(
        f"{n}\n00:00:{second:02},000 --> 00:00:{second + 1:02},000\n{text}\n"
        for n, (second, text) in enumerate(pairs, 1)
    )


def test_paragraphs_are_found_again_when_one_is_put_between_them():
    german = Translation("a.md", "# Dogs\n\nThey [run](/en).\n")
    german.edit("DOGS", "Hunde").edit("THEY [RUN](/en)", "Sie [rennen](/de)")
    german.update("## Dogs\n\nNew.\n\nThey\n[run](/en).\n")
    assert german.text == "## Hunde\n\nNEW.\n\nSie [rennen](/de).\n"


@pytest.mark.parametrize("has_record", [True, False])
def test_a_split_paragraph_is_not_taken_for_one_that_the_source_gains(has_record):
    own, source = page(TUER, FENSTER, KATZE), page(f"{DOOR} {WINDOW}", CAT, WATER)
    german = Translation("a.md", page(f"{DOOR} {WINDOW}", CAT), translate=DRAFTS.get)
    if has_record:
        german.text = own
        german.update(source)
    else:
        german = Translation("a.md", source, own, translate=DRAFTS.get)
    assert german.text == page(TUER, FENSTER, KATZE, DRAFTS[WATER])
    german.update(page(CAT, WATER, f"{DOOR} {WINDOW}"))
    assert german.text == page(KATZE, DRAFTS[WATER], TUER, FENSTER)
    german.update(page(CAT, WATER, DOOR))
    assert german.text == page(KATZE, DRAFTS[WATER], DRAFTS[DOOR])
    assert [text for _, text in german.retired] == [TUER, FENSTER]


def test_joined_paragraphs_stay_joined_until_one_of_them_changes():
    german = Translation("a.md", page(DOOR, WINDOW, CAT), translate=DRAFTS.get)
    joined = german.edit("langsam.\n\n", "langsam. ").text
    assert german.update(page(DOOR, WINDOW, CAT)).text == joined
    assert (german.update(page(DOOR, WINDOW, CAT)).text, german.faults()) == (joined, [])
    german.update(page(DOOR, WATER, CAT))
    assert german.text == page(*map(DRAFTS.get, (DOOR, WATER, CAT)))
    assert [text for _, text in german.retired] == [DRAFTS[f"{DOOR} {WINDOW}"]]


def test_with_no_record_paragraphs_are_paired_by_content_and_not_by_order():
    own = page(KATZE, "Nur auf Deutsch.")
    german = Translation("a.md", page(WATER, CAT), own, translate=DRAFTS.get)
    assert german.text == page(DRAFTS[WATER], KATZE, "Nur auf Deutsch.")


@pytest.mark.parametrize("own", [page(TUER, "Bitte kein Obst."), page(TUER, "Eins.", "Zwei.")])
def test_what_cannot_be_paired_is_refused_with_its_line(own):
    with pytest.raises(DataError, match=r"a\.md, line 3: this cannot be paired with a\.md, line 3"):
        Translation("a.md", page(DOOR, CAT), own, translate=DRAFTS.get)


def test_a_rewritten_stretch_stays_and_a_change_inside_it_is_refused():
    german = Translation("a.md", page(DOOR, WINDOW, CAT), translate=DRAFTS.get)
    german.text = own = page("Eins.", "Zwei.", "Drei.", KATZE)
    assert german.update(page(DOOR, WINDOW, CAT, WATER)).text == f"{own}\n{DRAFTS[WATER]}\n"
    with pytest.raises(DataError, match="line 1: this cannot be paired"):
        german.update(page(DOOR, CAT, WATER))


def test_a_paragraph_that_is_added_to_both_files_is_not_translated_again():
    german = Translation("a.md", page(CAT), translate=DRAFTS.get)
    german.text += f"\n{TUER}\n"
    assert german.update(page(CAT, DOOR)).text == page(DRAFTS[CAT], TUER)


def test_code_follows_its_source_and_a_persons_version_is_kept():
    german = Translation("a.md", page("```\nrun()  # go\n```", CAT)).edit("# go", "# los")
    assert "# los" in german.update(german.source).text
    assert "    walk()" in german.update(page("```\n    walk()\n```", CAT)).text
    assert german.retired == [("```\nrun()  # go\n```", "```\nrun()  # los\n```")]


def test_a_new_item_takes_the_mark_of_its_translated_list():
    german = Translation("a.md", f"- {CAT}\n").edit("- ", "* ")
    assert german.update(f"- {DOOR}\n- {CAT}\n- {WATER}\n").text.count("* ") == 3


def test_a_deleted_paragraph_is_missing_unless_a_comment_takes_its_place():
    german = Translation("a.md", page(DOOR, CAT, WATER), translate=DRAFTS.get)
    whole = german.text
    assert german.edit(f"{DRAFTS[CAT]}\n\n", "").faults() == [("missing", "it is not translated")]
    assert german.update(german.source).text == whole
    left_out = german.edit(DRAFTS[CAT], "<!-- nicht hier -->").text
    assert german.update(german.source).update(german.source).text == left_out


def test_retimed_cues_keep_their_times_while_others_come_and_go():
    german = Translation("a.srt", cues((1, DOOR), (10, CAT))).edit(":11,000", ":14,500")
    german.update(cues((2, DOOR), (6, WATER), (10, CAT)))
    expected = cues((2, DOOR.upper()), (6, WATER.upper()), (10, CAT.upper()))
    assert german.text == expected.replace(":11,000", ":14,500")


def test_cues_that_are_all_reworded_and_moved_on_stay_with_their_sources():
    german = Translation("a.srt", cues((1, DOOR), (5, CAT), (9, WATER)))
    german.text = own = cues((5, "Eins."), (9, "Zwei."), (13, "Drei."))
    assert german.update(german.source).text == own


def test_a_join_that_nothing_shows_is_pointed_out():
    german = Translation("a.md", page(DOOR, CAT, WATER), translate=DRAFTS.get)
    german.text = page(DRAFTS[DOOR], "Bitte kein Obst.")
    assert german.update(german.source).findings == [("update", CAT)]


def test_cues_with_the_same_times_need_no_drafts():
    german = Translation("a.srt", cues((1, DOOR), (10, CAT)), cues((1, "Auf!"), (10, "Pst!")))
    assert (german.asked, german.findings) == ([], [])
