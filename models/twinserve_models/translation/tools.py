"""The text handling for one network, made once and shared by all its jobs."""

from functools import cache, partial

from twinserve_models.translation.checks.inspection import Inspector
from twinserve_models.translation.network import Network
from twinserve_models.translation.protection.protector import Protector
from twinserve_models.translation.sentences.detection import Detector
from twinserve_models.translation.sentences.pairs import same_words
from twinserve_models.translation.traits import Traits


class Tools:
    def __init__(
        self, network: Network, detector: Detector | None = None, traits: Traits | None = None
    ) -> None:
        self.network = network
        self.traits = traits = traits or network.traits
        written = (target for targets in network.pairs.values() for target in targets)
        self.languages = tuple(dict.fromkeys([*network.pairs, *written]))
        self.detector = detector or Detector(self.languages, traits.lexicon)
        self.likeness = traits.likeness or same_words
        # Each takes a language.
        self.protector = cache(partial(Protector, traits, network.spells))
        self.inspector = cache(partial(Inspector, traits.lexicon))
