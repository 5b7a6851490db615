"""Answers that span several questions."""

from tests.exercises.corpus.answer import right
from tests.exercises.corpus.plain import (
    COEFFICIENTS,
    DERIVATION,
    DRAW,
    SIMULATION,
    WRITES,
)

ANSWERS = [
    right(
        "plain values and plain NumPy",
        a_derivation=DERIVATION,
        b_widths="b_widths = [512, 128, 32]",
        b_draw=DRAW,
        b_simulation=SIMULATION,
        c_coefficients=COEFFICIENTS,
        d_writes=WRITES,
        d_stream='d_stream = "C"',
        e_cache="e_cache = 1.25 * 2**30",
    ),
    right(
        "expressions as on paper",
        a_derivation='a_derivation = ["d²/h", "3d^2", "(h·d_h) × d", "3 h d_h + d", "4hd²"]',
        b_prediction='b_prediction = {"unscaled": "sqrt(d_h)**2", "scaled": 1.0}',
    ),
    right(
        "choices in other spellings",
        b_conclusion="b_conclusion = {'Scaled': 'None', 'unscaled': 'h = 8'}",
        d_stream="d_stream = ' (c) '",
        d_ablation="d_ablation = ['b', 'A.', 'c', {'C'}]",
    ),
]
