"""From the bytes of a text file to its text, when nothing says how it was saved."""

import codecs
import re
from collections.abc import Iterable

from charset_normalizer import from_bytes

from mha_grader._intake.roster.person import words

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# What spreadsheets write when not told to use UTF-8, the likeliest first.
_LATIN = ("cp1252", "mac_roman", "cp1250", "cp850", "cp1254")
_OTHER = ("cp1251", "cp1253", "cp1255", "cp1256", "gb18030", "cp932", "cp949", "big5")


def decode(data: bytes, names: Iterable[str] = ()) -> tuple[str, str]:
    """The text, and its encoding if that had to be inferred. `names` may occur in it."""
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return data.decode(encoding), ""
    if data.count(0) > len(data) / 4:
        return data.decode("utf-16-be" if data[0] == 0 else "utf-16-le"), ""
    try:
        return data.decode("utf-8-sig"), ""
    except UnicodeDecodeError:
        encoding = _infer(data, " ".join("".join(words(name)) for name in names))
        return data.decode(encoding), encoding


def unusual_words(text: str) -> list[str]:
    """Those with a character outside ASCII, which a wrong encoding would misspell."""
    return re.findall(r"\w*[^\x00-\x7f]+\w*", text)


def _infer(data: bytes, known: str) -> str:
    # A statistical detector needs more text than a roster has, so it is asked last.
    scores = {}
    for encoding in _LATIN + _OTHER:
        try:
            unusual = unusual_words(data.decode(encoding))
        except UnicodeDecodeError:
            continue
        recognised = sum(len(w) > 2 and w in known for text in unusual for w in words(text))
        likely = sum(map(_like_a_latin_name, unusual)) / len(unusual) if encoding in _LATIN else 0
        scores[encoding] = (likely > 0.8 or encoding in _OTHER) * recognised, likely
    best = max(scores, key=scores.__getitem__)
    if scores[best] > (0, 0.5):
        return best
    detected = from_bytes(data, cp_isolation=list(scores)).best()
    return detected.encoding if detected else best


def _like_a_latin_name(text: str) -> bool:
    letters = re.sub(r"(?<=[A-Z])’|[\xa0–—\d_]", " ", text).split()
    return all(
        word.isalpha()
        and (word.istitle() or word.islower() or word.isupper())
        and not re.search(r"[^\x00-\x7f]{4}|[ƒˆªºµ]", word)
        for word in letters
    )
