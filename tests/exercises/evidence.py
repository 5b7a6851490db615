"""Holding a card to its evidence: all that it shows of a case must come from one call."""

import re

import numpy as np

from mha_core._interface.checks import Session
from mha_core.checks._engine import visible
from mha_core.checks._engine.exercise import Secrets
from mha_core.checks._engine.functions import mistakes as general
from mha_core.checks._engine.functions.attempt import Attempt
from mha_core.checks._engine.result import agree, sections
from mha_core.checks._engine.workspace.notebook import NotebookWorkspace
from mha_core.checks._engine.workspace.tensors import leaves
from tests.exercises.running import KEYS

_NUMBER = r"-?(?:nan|inf|\d[\d.]*(?:e[-+]\d+)?)"


def numbers_in(value):
    found = (np.asarray(leaf) for _, leaf in leaves(value))
    return np.concatenate([[], *(a.ravel() for a in found if a.dtype.kind in "biuf")])


def are_the_same(first, second):
    """A recorded case may differ from the key's own in its last bits, as BLAS libraries do."""
    a, b = numbers_in(first), numbers_in(second)
    return a.shape == b.shape and np.allclose(a, b, rtol=1e-12, atol=1e-14)


def is_among(shown, numbers):
    return all(np.isclose(numbers, n, rtol=6e-4, atol=0, equal_nan=True).any() for n in shown)


class HonestCheck(NotebookWorkspace):
    """A notebook's workspace in which every call prints its own number, and is remembered."""

    def __init__(self, namespace, name):
        super().__init__(namespace, namespace["_ih"], private=True)
        self.name, self.key, self.calls, self._args = name, KEYS[name], [], ()

    def call(self, name, args, *rest, **more):
        self._args = args
        return super().call(name, args, *rest, **more)

    def _run(self, action):
        reply = super()._run(lambda: (print(f"call #{len(self.calls)}"), action())[1])
        self.calls.append((self._args, reply))
        return reply

    def in_class(self):
        with np.errstate(all="ignore"):
            self._examine(visible.visible_result(self.name, self, Session()))

    def in_self_study(self):
        with np.errstate(all="ignore"):
            result = self.key.grade(self.name, self, Secrets(np.random.default_rng(0), KEYS))
            self._examine(result)
        return result

    def _examine(self, result):
        lead, folds = sections(result.message)
        assert len(re.findall("(?m)^Mistake: ", lead)) <= 1, result.message
        for text in (lead, *(text for _, text in folds)):
            # A narrow interface is called in pieces, and lists all that is wrong behind it.
            if text is lead or "it is still not right" not in result.message:
                self._examine_section(text, result, is_lead=text is lead)

    def _examine_section(self, text, result, is_lead):
        tags = re.findall(r"call #(\d+)", text)
        if not re.search(r"A case that shows it|^Case \d|^`\w+` at ", text, re.MULTILINE):
            assert "expected" not in text.split(), text
            return
        assert len(tags) == 1, text
        args, reply = self.calls[int(tags[0])]
        if raised := re.search(r"It raised \w.*line (\d+) of its cell", text):
            assert " ".join(reply.error.split())[:200] in text, text
            quoted = re.findall(r"(?m)^    \S+, line (\d+): \S", text)
            assert quoted[-1] == raised[1], text
        else:
            assert "It raised here" not in text or reply.error, text
        yours = self._examine_numbers(text, reply)

        recipe = re.search(r"^Case (\d+)", text, re.MULTILINE) or re.search(
            r'example\("\w+", (\d+)', result.message if is_lead else text
        )
        if not recipe:
            return
        case = self.key.examples()[int(recipe[1]) - 1]
        if not self.key.rule:
            assert are_the_same(args, case.args), text
        elif case.args and isinstance(case.args[0], np.ndarray):
            assert are_the_same(args[0], case.args[0]), text
        named = [m for m in result.mistakes if f"Mistake: {m.title}." in text]
        for mistake in named:
            assert self._exhibits(mistake, case, reply, yours, text), text

    def _examine_numbers(self, text, reply):
        """Return the answer's numbers in the comparison, which must be the reply's."""
        found = re.search(r"expected[^:\n]*:(.*?)yours[^:\n]*:(.*?)\* differs", text, re.DOTALL)
        if not found:
            assert "other numbers" not in text, text
            return np.zeros(0)
        expected = np.array(re.findall(_NUMBER, found[1]), dtype=float)
        entries = re.findall(rf"({_NUMBER})(\*?)", found[2])
        yours, marked = np.array([float(n) for n, _ in entries]), [bool(m) for _, m in entries]
        assert is_among(yours, numbers_in(reply.value)), text
        assert any(marked) and (yours != expected)[marked].all(), text
        assert np.allclose(*(a[np.logical_not(marked)] for a in (yours, expected)), 0.02, 0.02), (
            text
        )
        return yours

    def _exhibits(self, mistake, case, reply, yours, text):
        """Return whether this one case bears the mistake out, judged apart from the diagnosis."""
        key = self.key
        slips = [s for group in key.slips.values() for s in group if mistake in s.mistakes]
        if slips:
            right = key.expected(case)
            return any(not agree(key.predicted([s], case), right, case.tolerance) for s in slips)
        if mistake is general.NOT_FINITE:
            return not np.isfinite(numbers_in(reply.value)).all()
        if mistake in general._KINDS and reply.error:
            return general.kind_of_error(reply.error) is mistake
        if key.rule:
            attempt = Attempt(key, self.name, self, (), on_tensors="checked on torch" in text)
            fault = attempt.trial(case, public=True).fault
            return mistake in fault.fits or (fault.numbers and not fault.fits)
        if mistake in (general.NOT_BOOLEAN, general.RESULT_FORM):
            return not reply.error and "It raised" not in text
        if mistake is general.UNUSED and "`h_kv`" in text:
            sizes = dict(zip(key.parameters, case.args, strict=True))
            return sizes["h_kv"] != sizes.get("h")
        if mistake is general.BATCH_MIXED:
            return np.prod(key.batch_of(case)) > 1
        if mistake is general.SEES_FUTURE:
            return key.is_causal(case)
        if mistake is general.FIXED_AXES and key.batched:
            written_for = re.search(r"ndim` is (\d)", text)
            first = case.args[next(iter(key.batched))]
            return not written_for or first.ndim != int(written_for[1])
        return reply.error or reply.unanswered or yours.size or "yours:" in text
