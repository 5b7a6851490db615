"""All that the author of an exercise needs. See docs/reference/adapting.md.

The built-in questions and their keys use nothing else of the engine, so they serve as examples.
"""

from mha_core.checks._engine.exercise import Exercise
from mha_core.checks._engine.functions.assertions import asserts
from mha_core.checks._engine.functions.cases import (
    Case,
    Comparison,
    Fault,
    RareSlip,
    Slip,
    with_arguments,
)
from mha_core.checks._engine.functions.function import Function, function
from mha_core.checks._engine.functions.mistakes import NO_GRADIENT, NOT_FINITE
from mha_core.checks._engine.functions.modules import module, module_case
from mha_core.checks._engine.functions.probes import only_in, right_once, scaled_argument
from mha_core.checks._engine.functions.rules import (
    SLIP_CREDIT,
    Call,
    MadeModule,
    Rule,
    array,
    arrays,
    explained,
    items,
)
from mha_core.checks._engine.functions.showing import block, labelled
from mha_core.checks._engine.functions.specification import Evidence, Finding, Probe
from mha_core.checks._engine.question import Dice, Question
from mha_core.checks._engine.recording import recorded, recording_path
from mha_core.checks._engine.result import Mistake, agree, as_array, close, kind_of, short
from mha_core.checks._engine.session import public_half, sizes
from mha_core.checks._engine.values.by_sizes import ValuesBySizes
from mha_core.checks._engine.values.declaring import choice, expression, number, ordering, parts
from mha_core.checks._engine.values.parts import Values
from mha_core.checks._engine.workspace import libraries
from mha_core.checks._engine.workspace.redacting import without_data

__all__ = [  # noqa: RUF022
    # The kinds of exercise
    "asserts",
    "choice",
    "expression",
    "function",
    "module",
    "number",
    "ordering",
    "parts",
    "Exercise",
    "Function",
    "Values",
    "ValuesBySizes",
    # Cases, known mistakes, and the library calls that an answer may make
    "Case",
    "module_case",
    "Mistake",
    "RareSlip",
    "Slip",
    "NOT_FINITE",
    "NO_GRADIENT",
    "libraries",
    # Rules, for a function that has no one right result
    "Rule",
    "Call",
    "Comparison",
    "Fault",
    "MadeModule",
    "SLIP_CREDIT",
    "array",
    "arrays",
    "explained",
    "items",
    # Probes, which describe a mistake that is not known
    "Evidence",
    "Finding",
    "Probe",
    "only_in",
    "right_once",
    "scaled_argument",
    "with_arguments",
    # Comparing results, and putting them into words
    "agree",
    "as_array",
    "close",
    "block",
    "kind_of",
    "labelled",
    "short",
    "without_data",
    # Questions: their sizes, their key files and their recordings
    "Dice",
    "Question",
    "public_half",
    "recorded",
    "recording_path",
    "sizes",
]
