"""The GPU's sampler. It reads the lanes on the device and never waits, so it can be captured."""

from collections.abc import Mapping
from functools import partial

import torch
from torch import Tensor
from triton import cdiv, next_power_of_2

from twinserve_models.steering.heads.attributes import Attributes
from twinserve_models.steering.heads.descriptions import CUE_FADE, CUE_MEMORY, CUES
from twinserve_models.steering.lanes import Tables, by_name, ease_in
from twinserve_models.steering.sampling import about_triton, sampler_triton
from twinserve_models.steering.sampling.interface import LONG_RUN, TokenKinds
from twinserve_models.steering.sampling.prose import Past
from twinserve_models.steering.sampling.reference import CANDIDATES, draw_from_likeliest

_HISTORY_BLOCK = 256
_SCORE_BLOCK = 8192
_CANDIDATE_BLOCK = 16


class GraphSampler:
    def __init__(self, attributes: Attributes, tables: Tables[Tensor], kinds: TokenKinds) -> None:
        self._attributes = attributes
        self._tables = tables
        *self._kinds, self._stems = (torch.from_numpy(each).to(attributes.device) for each in kinds)

    def __call__(
        self,
        logits: Tensor,
        states: Tensor,
        lanes: Tensor,
        positions: Tensor,
        uniforms: Tensor,
        candidates: int = CANDIDATES,
    ) -> Tensor:
        """A token for each row. Those of `wide_groups` need more `candidates` than the default."""
        rows, size = logits.shape
        strengths = self._tables.strengths[lanes]
        settings = by_name(ease_in(self._tables.settings[lanes], strengths, positions))
        scores = self._penalise(logits.contiguous(), lanes, positions, settings)
        if self._attributes.about is not None:
            self._add_cues(scores, lanes, positions, settings)
        evidence_of = partial(self._evidence, states, lanes, strengths, settings)
        past = Past(self._stems, self._tables.tokens, lanes, positions, settings["prompt_end"])
        tokens = draw_from_likeliest(
            evidence_of, past, scores, settings, uniforms, min(candidates, size)
        )
        block = min(_SCORE_BLOCK, next_power_of_2(size))
        sampler_triton.draw_by_rejection[rows,](
            *(scores, uniforms.contiguous(), tokens),
            **_columns(settings, "temperature", "top_p", "top_k", "is_steered"),
            size=size,
            block=block,
            blocks=max(2, next_power_of_2(cdiv(size, block))),
            num_warps=16,
        )
        return tokens

    def _penalise(
        self, logits: Tensor, lanes: Tensor, positions: Tensor, settings: Mapping[str, Tensor]
    ) -> Tensor:
        tables, scores = self._tables, logits.clone()
        sampler_triton.penalise[len(logits),](
            *(logits, scores, tables.tokens, tables.biased, tables.biases, *self._kinds),
            *(lanes.contiguous(), positions.contiguous()),
            **_columns(
                settings,
                *("prompt_start", "prompt_end", "min_tokens", "bias_count", "no_repeat_ngram"),
                *("repetition_penalty", "presence_penalty", "frequency_penalty"),
            ),
            token_stride=tables.tokens.stride(0),
            bias_stride=tables.biases.stride(0),
            size=logits.shape[1],
            end_count=len(self._kinds[1]),
            long_run=LONG_RUN,
            block=_HISTORY_BLOCK,
        )
        return scores

    def _add_cues(
        self, scores: Tensor, lanes: Tensor, positions: Tensor, settings: Mapping[str, Tensor]
    ) -> None:
        tables = self._tables
        about_triton.add_cues[len(scores),](
            *(scores, tables.tokens, tables.about_strengths, tables.cues),
            *(lanes.contiguous(), positions.contiguous()),
            **_columns(settings, "prompt_end", "description_count", "attribute_weight"),
            token_stride=tables.tokens.stride(0),
            size=scores.shape[1],
            room=tables.about_strengths.shape[1],
            cue_count=CUES,
            memory=CUE_MEMORY,
            fade=CUE_FADE,
        )

    def _evidence(
        self,
        states: Tensor,
        lanes: Tensor,
        strengths: Tensor,
        settings: Mapping[str, Tensor],
        candidates: Tensor,
    ) -> Tensor:
        tables, (rows, count) = self._tables, candidates.shape
        evidence = self._attributes.evidence(states, candidates, strengths.float())
        if (about := self._attributes.about) is not None:
            prefixes = about.head.encode_prefix(states[:, about.columns])
            about_triton.add_evidence[rows, cdiv(count, _CANDIDATE_BLOCK)](
                *(evidence, candidates.contiguous(), prefixes, about.head.prefix_gates(prefixes)),
                *(about.token_table, tables.about_strengths, tables.last_layers),
                lanes.contiguous(),
                **_columns(settings, "description_count"),
                count=count,
                room=tables.about_strengths.shape[1],
                width=about.head.width,
                padded_width=next_power_of_2(about.head.width),
                block=_CANDIDATE_BLOCK,
            )
        return evidence


def _columns(settings: Mapping[str, Tensor], *names: str) -> dict[str, Tensor | int]:
    return {name: settings[name] for name in names} | {"settings_stride": len(settings)}
