import re

import pytest

from twinserve_models.translation.rules.units import with_units, without_extra_units


@pytest.mark.parametrize(
    ("text", "language", "read"),
    [
        ("We meet at 2 p.m. today.", "en", "We meet at # o'clock today."),
        ("We meet at 14:30.", "en", "We meet at # o'clock."),
        ("We won 14:30.", "en", "We won #."),
        ("It rose by 3.5%.", "en", "It rose by # percent."),
        ("Es beginnt um 9.30 Uhr.", "de", "Es beginnt um # Uhr."),
        ("Il part à 16 h 30.", "fr", "Il part à # heures."),
        ("Il habite à 2 h de Paris.", "fr", "Il habite à # de Paris."),
        ("Končí v 16.30.", "cs", "Končí v # hodin."),
        ("It is his 3rd book.", "en", "It is his #th book."),
        ("Il part à 14h30.", "fr", "Il part à # heures."),
    ],
)
def test_the_network_is_told_what_a_figure_is(protect, text, language, read):
    source = protect(text, language)
    [mark] = source.hidden
    assert with_units(source) == read.replace("#", mark)


@pytest.mark.parametrize(
    ("text", "language", "written", "target", "mended"),
    [
        ("At 2 pm on Monday.", "en", "Um # Uhr am Montag.", "de", "Um # am Montag."),
        ("Um 11.00 Uhr geht er.", "de", "At # PM he goes.", "en", "At # he goes."),
        ("It rose by 3%.", "en", "Il monte de # %.", "fr", "Il monte de #."),
        ("It lost €3 billion.", "en", "# milliards de dollars.", "fr", "# milliards."),
        ("It lost 3 billion.", "en", "# Milliarden Dollar.", "de", "# Milliarden."),
        ("It lost $3 billion.", "en", "# Milliarden Dollar.", "de", "# Milliarden Dollar."),
        ("Es kostet 20 Euro.", "de", "Stojí # eur.", "cs", "Stojí # eur."),
        ("Jede v 8 hodin.", "cs", "Er fährt in # Stunden.", "de", "Er fährt um # Uhr."),
        ("Er fährt um 8 Uhr.", "de", "Il part à #.", "fr", "Il part à # heures."),
        ("Il dort 3 heures.", "fr", "He sleeps # hours.", "en", "He sleeps # hours."),
    ],
)
def test_a_unit_is_neither_doubled_nor_invented(protect, text, language, written, target, mended):
    source = protect(text, language)
    [mark] = source.hidden
    output = without_extra_units(source, written.replace("#", mark), target)
    assert output == mended.replace("#", mark)


def test_a_time_is_not_taken_for_a_year(translate):
    written = translate("The meeting starts at 2 p.m.")
    assert "um 14:00" in written["de"]
    assert not re.search("Jahr|roce|Uhr|heures|hodin", " ".join(written[t] for t in written))


@pytest.mark.parametrize(
    ("text", "target", "time"),
    [
        ("Das Treffen beginnt um 14 Uhr.", "en", " 14:00."),
        ("Das Treffen beginnt um 9 Uhr.", "en", " 9:00."),
        ("Das Treffen beginnt um 14 Uhr.", "fr", " 14 h"),
        ("La réunion commence à 18 h.", "en", " 18:00."),
        ("La réunion commence à 18h30.", "de", " 18:30"),
        ("Schůzka začíná ve 14 hodin.", "en", " 14:00."),
        ("La réunion se termine à 16 h 30.", "en", " 16:30."),
        ("Le train part à 8h.", "de", " 8:00"),
        ("Vlak odjíždí v 8 hodin.", "en", " at 8:00."),
        ("Nous sommes ouverts de 9h à 18h30.", "en", " 9:00 to 18:30"),
        ("Wir haben von 9 bis 18 Uhr geöffnet.", "en", " 9:00 to 18:00"),
        ("We are open 2-5pm.", "de", " 14:00-17:00"),
        ("We are open from 9 to 5 pm.", "de", " 9:00 bis 17:00"),
        ("Der Zug fährt um 8 Uhr 30.", "en", " 8:30."),
        ("La réunion commence à 14 heures 15.", "en", " 14:15."),
        ("Le voyage dure 14 heures.", "en", " 14 hours"),
    ],
)
def test_an_hour_is_written_as_the_target_writes_it(translate, text, target, time):
    assert time in translate(text, source="auto", targets=[target])[target]


def test_euros_do_not_become_dollars(translate):
    for text in translate("The company lost €3.5 billion in 2019.").values():
        assert "€3" in text
        assert not re.search("(?i)dol+ar", text)
