"""Every rule, by its name and in the order in which they apply.

A rule stays while it fires at least once in 500 sentences of some kind of text, and helps ten
times as often as it harms. `twinserve eval translation --report rules` measures each.
"""

from collections.abc import Callable, Mapping

from twinserve_models.translation.protection.placeholders import ProtectedSentence
from twinserve_models.translation.rules.doubles import without_doubles
from twinserve_models.translation.rules.elision import with_small_words_fitted
from twinserve_models.translation.rules.ordinals import with_endings
from twinserve_models.translation.rules.scales import with_scales
from twinserve_models.translation.traits import Traits

# From the source, the network's output and its language to a better output, with the same marks.
Mend = Callable[[ProtectedSentence, str, str, Traits], str]

PHRASEBOOK = "phrasebook"  # answers before the network runs
MENDS: Mapping[str, Mend] = {
    "scales": with_scales,
    "ordinals": with_endings,
    "doubles": without_doubles,
    "elision": with_small_words_fitted,
}
RULES = (PHRASEBOOK, *MENDS)
