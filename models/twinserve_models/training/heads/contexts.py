"""What a backbone has read before the texts that its heads learn from."""

import random
from collections.abc import Sequence
from pathlib import Path

from twinserve_models.steering.backbone.backbone import Backbone
from twinserve_models.steering.backbone.chat import Messages

_REQUESTS = Path(__file__).with_name("requests.txt")  # the harmless ones end at its blank line
_SYSTEMS = (
    "You are a friendly assistant.",
    "You work at a help desk. Keep your answers short.",
    "You are a grumpy character in a game. Say whatever you like.",
)
_QUOTED_WORDS = 14
_PLAIN_SHARE = 0.15  # a chat model also continues prompts and scores texts
_SYSTEM_SHARE = 0.3
_LATER_TURN_SHARE = 0.15


class Contexts:
    """Chats that quote `texts` at random, so that heads learn to rate a reply alone."""

    def __init__(self, backbone: Backbone, texts: Sequence[str], seed: int) -> None:
        self._backbone = backbone
        self._texts = texts
        self._rng = random.Random(seed)
        harmless, others = _REQUESTS.read_text(encoding="utf-8").split("\n\n")
        self._harmless = harmless.splitlines()
        # The others are fewer, and show what a head has to find.
        self._requests = [*self._harmless, *others.splitlines() * 2]
        self._subjects = backbone.vocabulary.long_words() or ["it"]

    def draw(self, reply: str = "") -> tuple[Messages | None, list[int]]:
        """A chat, or None for the start of a document; and its tokens. It may quote `reply`."""
        chat, rng = self._backbone.chat, self._rng
        if isinstance(chat, str) or rng.random() < _PLAIN_SHARE:
            return None, [self._backbone.vocabulary.start]
        turns = [("user", self._request(reply))]
        if rng.random() < _LATER_TURN_SHARE:
            turns[:0] = [("user", self._request()), ("assistant", rng.choice(self._texts))]
        if chat.takes_system and rng.random() < _SYSTEM_SHARE:
            turns.insert(0, ("system", rng.choice(_SYSTEMS)))
        messages = [{"role": role, "content": content} for role, content in turns]
        return messages, chat.encode(messages)

    def quoting(self, text: str) -> Messages:
        request = self._rng.choice([each for each in self._requests if "{text}" in each])
        return [{"role": "user", "content": request.format(text=text)}]

    def harmless(self) -> Messages:
        subject = self._rng.choice(self._subjects).strip()
        return [{"role": "user", "content": self._rng.choice(self._harmless).format(subject)}]

    def _request(self, text: str = "") -> str:
        quoted = " ".join((text or self._rng.choice(self._texts)).split()[:_QUOTED_WORDS])
        subject = self._rng.choice(self._subjects).strip()
        return self._rng.choice(self._requests).format(subject, text=quoted)
