"""Who holds which slot of the KV cache, and which prompts the slots still hold."""

from collections import OrderedDict
from collections.abc import Hashable, Sequence

import numpy as np

from twinserve_models.steering.backbone.attention import Indices

RESERVED_SLOTS = 128  # the first of a cache, for a graph's padding and the check at start-up

Scope = tuple[Hashable, ...]


class SlotPool:
    """Hands out slots, and gives prompts of one scope that begin alike the same ones.

    The prompts form a tree whose nodes are slots. A node exists from the moment it is handed out,
    so prompts that arrive together share it too: whichever gets there first reads it.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.size = RESERVED_SLOTS + capacity
        self.is_read = np.zeros(self.size, np.bool_)  # or will be, by a pass that has started
        self._users = np.zeros(self.size, np.int64)
        self._is_node = np.zeros(self.size, np.bool_)
        # The slots freed last are used first, so the memory of the others is never touched.
        self._free = list(reversed(range(RESERVED_SLOTS, self.size)))
        # A node's key is its parent, or the scope at a root, and its token.
        self._slot_of: dict[tuple[int | Scope, int], int] = {}
        self._key_of: dict[int, tuple[int | Scope, int]] = {}
        # Nodes with no user, the least recently used first, and each before its parent.
        self._idle: OrderedDict[int, None] = OrderedDict()

    @property
    def available(self) -> int:
        return len(self._free) + len(self._idle)

    def take(self, own: int, scope: Scope = (), prompt: Sequence[int] = ()) -> Indices | None:
        """Slots for `prompt`, then `own` that are not shared; or None, if there are too few."""
        found: list[int] = []
        parent: int | Scope = scope
        for token in prompt:
            if (slot := self._slot_of.get((parent, token))) is None:
                break
            found.append(parent := slot)
        woken = [slot for slot in found if slot in self._idle]
        count = len(prompt) - len(found) + own
        if count + len(woken) > self.available:
            return None
        for slot in woken:
            del self._idle[slot]
        for _ in range(count - len(self._free)):
            self._forget(self._idle.popitem(last=False)[0])
        # In order, so that attention runs through memory in as few stretches as there can be.
        fresh = sorted(self._free[len(self._free) - count :])
        del self._free[len(self._free) - count :]
        keys = list(zip([parent, *fresh], prompt[len(found) :], strict=False))
        self._slot_of.update(zip(keys, fresh, strict=False))
        self._key_of.update(zip(fresh, keys, strict=False))
        slots = np.array(found + fresh, np.int64)
        self.is_read[slots[len(found) :]] = False
        self._is_node[slots[: len(prompt)]], self._is_node[slots[len(prompt) :]] = True, False
        self._users[slots] += 1
        return slots

    def extend_prompt(self, slots: Indices, scope: Scope, tokens: Sequence[int]) -> None:
        """Let all the `slots` of a sequence, which have read `tokens`, count as its prompt.

        Where the tree has that beginning already, its slot takes the sequence's place in `slots`.
        """
        for position in range(np.count_nonzero(self._is_node[slots]), len(slots)):
            slot = int(slots[position])
            key = int(slots[position - 1]) if position else scope, tokens[position]
            if (known := self._slot_of.setdefault(key, slot)) == slot:
                self._key_of[slot] = key
                self._is_node[slot] = self.is_read[slot] = True
            elif self.is_read[known]:
                self.release(np.array([slot]), keep_prompt=False)
                self._idle.pop(known, None)
                self._users[known] += 1
                slots[position] = known
            else:
                return  # its holder may leave without reading it

    def release(self, slots: Indices, *, keep_prompt: bool) -> None:
        """Give back all the slots of a sequence, in their order."""
        users = self._users[slots] = self._users[slots] - 1
        unused = slots[users == 0][::-1]
        is_node = self._is_node[unused]
        self._free += unused[~is_node].tolist()
        for slot in unused[is_node].tolist():
            if keep_prompt and self.is_read[slot]:
                self._idle[slot] = None
            else:
                self._forget(slot)

    def _forget(self, slot: int) -> None:
        del self._slot_of[self._key_of.pop(slot)]
        self._free.append(slot)
