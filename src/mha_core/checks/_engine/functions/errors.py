"""Naming the kind of an error, from the words that Python, NumPy and torch use for it."""

import re

from mha_core.checks._engine.functions import mistakes
from mha_core.checks._engine.result import Mistake

_OF_TENSORS = "masked_fill_?|permute|unsqueeze|contiguous|numpy|float|softmax|exp|dim|chunk|detach"
_KINDS = {
    mistakes.UNDEFINED: r"^(NameError|UnboundLocalError)",
    mistakes.LIBRARIES_MIXED: (
        rf"'numpy.ndarray' object has no attribute '({_OF_TENSORS}|repeat_interleave|unflatten)'"
        r"|'Tensor' object has no attribute '(astype|copy)'|Tensor.*, not numpy.ndarray"
        r"|'Tensor' and 'numpy.ndarray'|'numpy.ndarray' and 'Tensor'|got \(?numpy.ndarray"
        r"|Can't call numpy\(\) on Tensor|unexpected keyword argument 'keepdim'"
        r"|cannot assign 'numpy.ndarray'|Expected torch.Tensor|expected torch.Tensor"
    ),
    mistakes.SIGNATURE: (
        r"^TypeError: \S+\(\) (missing \d+ required|takes .* positional|got an unexpected keyword"
        r"|got multiple values)"
    ),
    mistakes.WRITE_TO_PARAMETER: r"leaf Variable that requires grad",
    mistakes.FLOAT_SIZE: (
        r"float(64)?' object cannot be interpreted as an integer|slice indices must be integers"
        r"|must be tuple of ints,.* float"
    ),
    mistakes.SHAPES_CLASH: (
        r"could not be broadcast|could not broadcast|cannot reshape|mismatch in its core dimension"
        r"|not aligned|axes don't match|out of bounds for array of dimension|must match the size"
        r"|shapes cannot be multiplied|is invalid for input of size|Dimension out of range"
        r"|too many indices|boolean index did not match|does not result in an equal division"
        r"|input array dimensions|size mismatch|must have the same shape|must match exactly"
    ),
}


def kind_of_error(error: str) -> Mistake | None:
    return next((kind for kind, words in _KINDS.items() if re.search(words, error)), None)
