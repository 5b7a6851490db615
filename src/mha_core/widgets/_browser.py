"""The head browser: every head of GPT-2 small, or of your own attention maps."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mha_core import MODELS, InputError, analysis, gpt2
from mha_core._validation import Array
from mha_core.widgets._base import HeadWidget, one_of, setting, validator
from mha_core.widgets._encoding import hundredths, rounded
from mha_core.widgets._maps import checked_maps, checked_tokens, printable


def _text(tokens: Sequence[str], maps: Array) -> dict[str, Any]:
    return {"tokens": [printable(token) for token in tokens], "maps": hundredths(maps)}


def _roles(scores: Mapping[str, Array]) -> dict[str, Any]:
    return {role: rounded(score, 6) for role, score in scores.items()}


@cache
def _recorded() -> dict[str, Any]:
    recording, model = gpt2.recording(), MODELS["GPT-2 small"]
    ablation = recording.ablation
    examples = {"sentence": recording.sentence, "repeated": recording.repeated}
    return {
        "shape": [model.layers, model.h],
        "texts": {name: _text(text.tokens, text.weights) for name, text in examples.items()},
        "roles": _roles({**recording.scores, "ablation": ablation.each_head - ablation.intact}),
        "ablation": {
            "intact": ablation.intact,
            "eachHead": rounded(ablation.each_head, 6),
            "induction": ablation.induction,
            "random": float(ablation.random.mean()),
            "randomSets": len(ablation.random),
        },
    }


def _own(weights: ArrayLike, tokens: Sequence[str] | None) -> dict[str, Any]:
    maps = checked_maps(weights)
    texts = checked_tokens(tokens, maps.shape[-1])
    return {
        "shape": list(maps.shape[:2]),
        "texts": {"own": _text(texts, maps)},
        "roles": _roles(analysis.role_scores(maps, texts)) if len(texts) > 1 else {},
        "unnormalised": int((np.abs(maps.sum(axis=-1) - 1) > 0.01).sum()),
    }


def _last_word(tokens: Sequence[str]) -> int:
    """A late query sees the most keys, and a word is easier to spot than a full stop."""
    return max(range(len(tokens)), key=lambda i: (tokens[i].strip().isalnum(), i))


class HeadBrowser(HeadWidget):
    """One head as lines between words, or among all the heads, sorted by their score for a role.

    With no arguments it shows GPT-2 small. Otherwise `weights` is (h, T, T) or (layers, h, T, T),
    and `tokens` names the T positions. `layer`, `head` and `query` say what is shown in detail; at
    first it is the head that scores highest for `role`. For GPT-2, `text` is "sentence" or
    "repeated". `view` is "simple" or "dense". The array fixes h, and d is None unless the model is
    known.
    """

    _drawing = "browser.js"

    role = setting()
    text = setting()
    layer = setting()
    head = setting()
    query = setting()
    view = setting()
    _check_settings = validator("role", "text", "layer", "head", "query", "view")

    def __init__(
        self,
        weights: ArrayLike | None = None,
        tokens: Sequence[str] | None = None,
        *,
        role: str | None = None,
        view: str = "simple",
    ) -> None:
        if weights is None and tokens is not None:
            raise InputError("tokens needs weights. Use HeadBrowser(weights, tokens).")
        self._shown = _recorded() if weights is None else _own(weights, tokens)
        self._d = MODELS["GPT-2 small"].d if weights is None else None
        roles, (layers, h) = self._shown["roles"], self._shown["shape"]
        if role is None and layers > 1:
            role = next(iter(roles), None)
        role = self._checked("role", role)
        layer, head = divmod(int(np.argmax(roles.get(role, 0))), h)
        texts = list(self._shown["texts"])
        text = texts[-1 if role in ("induction", "ablation") else 0]
        query = _last_word(self._shown["texts"][text]["tokens"])
        super().__init__(
            d=self._d, h=h, role=role, text=text, layer=layer, head=head, query=query, view=view
        )

    def _length(self, text: str) -> int:
        return len(self._shown["texts"][text]["tokens"])

    def _checked(self, name: str, value: Any) -> Any:
        layers, h = self._shown["shape"]
        if name in ("h", "d"):
            fixed: Any = h if name == "h" else self._d
            if not np.array_equal(value, fixed):
                raise InputError(
                    f"These attention maps fix {name} at {fixed}. "
                    "To see other heads, pass their weights: HeadBrowser(weights, tokens)."
                )
            return fixed
        if name == "query":
            return one_of(name, value, range(self._length(self.text)))
        choices = {
            "role": [*self._shown["roles"], None],
            "text": self._shown["texts"],
            "layer": range(layers),
            "head": range(h),
            "view": ("simple", "dense"),
        }
        return one_of(name, value, choices[name])

    def _heads(self, d: int) -> list[int]:
        return [self.h]

    def _fitted(self, h: int) -> dict[str, Any]:
        return {"query": min(self.query, self._length(self.text) - 1)}

    def _all_states(self) -> dict[str, Any]:
        # JSON's name for None is the key that the browser looks for.
        return self._shown | {"widths": [self.d], "heads": {str(self.d or "null"): [self.h]}}
