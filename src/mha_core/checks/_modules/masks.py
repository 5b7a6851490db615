"""Finding the forms in which an argument of `forward` works as a mask, or what is wrong with it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mha_core._validation import Array
from mha_core.checks._engine.functions.mistakes import SEES_FUTURE
from mha_core.checks._engine.functions.showing import compared
from mha_core.checks._engine.result import agree
from mha_core.checks._modules import mistakes
from mha_core.checks._modules.calling import ADDITIVE, LENGTHS, MASK_FORMS, MaskForm
from mha_core.checks._modules.designs import Design
from mha_core.checks._modules.explaining import Explainer
from mha_core.checks._modules.report import DraftReport
from mha_core.checks._modules.specimen import LOUD, MANY
from mha_core.checks._questions.trainable import PADDING_NOT_FINITE


class MaskExamination:
    """Gives the argument `name` every form of mask, and adds what comes of that to the draft."""

    def __init__(self, name: str, explainer: Explainer, draft: DraftReport) -> None:
        self.name, self.explainer, self.draft = name, explainer, draft
        self.specimen = specimen = explainer.specimen
        self.x = specimen.tokens(specimen.B, specimen.T)
        tried = {form: specimen.attempt(self.x, **self._given(form)) for form in MASK_FORMS}
        self.outputs = {form: output for form, output in tried.items() if output is not None}

    def run(self, design: Design) -> None:
        """Judge the outputs by the design that the module has when it is given no mask."""
        forms, plain = self._telling_forms(design), replace(design, causal=False)
        working = [form for form in forms if self._fits(form, design)]
        replacing = [form for form in forms if self._fits(form, plain)]
        if not working and any(form.has_queries for form in replacing):
            working, design = replacing, plain
            self.draft.facts.append(
                f"A `{self.name}` that is given takes the place of the causal mask."
            )
        if working:
            self._check_padding(design, [form for form in working if form.kind == working[0].kind])
        else:
            self._say_what_is_wrong(design, forms, drops_causal_mask=bool(replacing))

    def _telling_forms(self, design: Design) -> list[MaskForm]:
        """Return the forms that the module takes, without those that it could fit by accident."""
        # A causal module cannot show whether it reads padding that comes last.
        forms = [f for f in self.outputs if f != LENGTHS or not design.causal or "len" in self.name]
        if additive := next((form for form in forms if form.kind == ADDITIVE), None):
            # Code that takes 1 − mask expects ones and zeros, even if −inf happens to work.
            self.specimen.run(
                self.x, watch=(watch := self.specimen.watch()), **self._given(additive)
            )
            if "rsub" in watch.operations - self.explainer.watch.operations:
                return [form for form in forms if form.kind != ADDITIVE]
        return forms

    def _fits(self, form: MaskForm, design: Design, **slip: Any) -> bool:
        """Return whether the design gives this form's output, by itself or with a slip."""
        seen, real = self._seen(form)
        try:
            expected = design(self.x, **slip or {"seen": seen[:, None]})
        except ValueError:
            return False
        return agree(self.outputs[form][real], expected[real], self.explainer.tolerance)

    def _say_what_is_wrong(
        self, design: Design, forms: Sequence[MaskForm], drops_causal_mask: bool
    ) -> None:
        name, find, tolerance = self.name, self.draft.find, self.explainer.tolerance
        fitting = {
            mistake: form
            for form in reversed(forms)
            for mistake, slip in mistakes.mask_slips(self._seen(form)[0][:, None], self.specimen.h)
            if self._fits(form, design, **slip)
        }
        unmasked = design(self.x)
        unchanged = {
            form: np.isclose(output, unmasked, tolerance, tolerance)
            for form, output in self.outputs.items()
        }
        if len(fitting) == 1:
            mistake, form = fitting.popitem()
            find("wrong", mistake, f"This shows when `{name}` has the shape {form.shape}.")
            self._show(design, form)
        elif drops_causal_mask:
            find("wrong", SEES_FUTURE, f"Giving `{name}` turns the causal mask off.")
        elif unchanged and all(entries.all() for entries in unchanged.values()):
            find("wrong", mistakes.PADDING_READ, f"`{name}` changes nothing, in any form.")
            self._show(design, next(iter(unchanged)))
        elif any(self._hides_rows(form, entries) for form, entries in unchanged.items()):
            find("wrong", mistakes.PADDING_READ, f"`{name}` changes only the padding's own rows.")
        else:
            find(
                "unknown",
                None,
                f"With no mask it equals the reference. But no shape or polarity of `{name}` that "
                "was tried gave the reference's masked output. If it takes another form, give "
                "`call=lambda module, x, mask=None: ...`, and make that form from `mask`.",
            )

    def _show(self, design: Design, form: MaskForm) -> None:
        seen = self._seen(form)[0]
        expected = design(self.x, seen=seen[:, None])
        self.draft.findings += [
            f"In this case (B, T, d) = {self.x.shape}, and the mask hides keys "
            f"{np.flatnonzero(~seen[0, 0]).tolist()} from query 0 of sequence 0:",
            compared(self.outputs[form][0, 0], expected[0, 0], self.explainer.tolerance),
        ]

    def _hides_rows(self, form: MaskForm, unchanged: Array) -> bool:
        real = self._seen(form)[1]
        return not form.has_queries and bool(unchanged[real].all() and not unchanged[~real].all())

    def _check_padding(self, design: Design, forms: Sequence[MaskForm]) -> None:
        """Report the forms that work, and test whether large padding gets through the first."""
        specimen, draft, form = self.specimen, self.draft, forms[0]
        shapes = " or ".join(form.shape for form in forms)
        draft.facts.append(f"`{self.name}` is {form.kind}, with the shape {shapes}.")
        if form.belies(self.name):
            draft.find("partial", mistakes.MASK_MISNAMED, f"`{self.name}` is {form.kind}.")
        seen, real = self._seen(form)
        if real.all():
            return
        x, given = specimen.tokens(specimen.B, specimen.T), self._given(form)

        def leaks() -> bool:
            one, other = (LOUD * specimen.tokens(specimen.B, specimen.T) for _ in range(2))
            other[real] = one[real]
            first, second = (specimen.run(loud, **given)[real] for loud in (one, other))
            return not np.allclose(first, second, atol=0.1)

        has_keys = np.isfinite(design(x, seen=seen[:, None])).all()
        if has_keys and not np.isfinite(specimen.run(x, **given)).all():
            draft.find("wrong", PADDING_NOT_FINITE)
        elif draft.verdict != "right":
            return
        elif any(leaks() for _ in range(max(1, MANY // specimen.h))):
            draft.find("partial", mistakes.PADDING_LEAKS)
        else:
            draft.facts[-1] += " Padding does not reach the real tokens."

    def _given(self, form: MaskForm) -> dict[str, Any]:
        """Return the keyword argument that holds the mask in this form."""
        return {self.name: form.of(self._seen(form)[0], self.specimen.h)}

    def _seen(self, form: MaskForm) -> tuple[Array, Array]:
        """Return which keys each query sees in the trial of a form, and which tokens are real."""
        B, T = self.specimen.B, self.specimen.T
        real = np.ones((B, T), dtype=bool)
        if form.shape != "(T, T)":
            real[0, T - 2 :] = False
            real[1, T - 1 if form == LENGTHS else 1] = False
        seen = np.repeat(real[:, None], T, axis=1)
        if form.has_queries:
            seen[:, 2, 0] = seen[:, 0, 1] = False
        return seen, real
