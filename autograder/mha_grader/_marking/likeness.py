"""An order for answers in which each is followed by the one most like it."""

import re
from collections import Counter

import numpy as np

_MOST_WORDS = 2000


def plain(answer: str) -> str:
    """What is left of an answer without its spacing. Equal ones can share a mark."""
    return " ".join(answer.split())


def like_together(answers: list[str]) -> list[int]:
    """The answers' places, ordered by the cosine of their words. Rare words count for more."""
    places: dict[str, list[int]] = {}
    for place, answer in enumerate(answers):
        places.setdefault(plain(answer), []).append(place)
    texts = sorted(places, key=lambda text: -len(places[text]))
    words = [set(re.findall(r"\w+", text.casefold())) for text in texts]
    common = Counter(word for text in words for word in sorted(text)).most_common(_MOST_WORDS)
    columns = {word: column for column, (word, _) in enumerate(common)}
    vectors = np.zeros((len(texts), len(common)), np.float32)
    for row, text in enumerate(words):
        vectors[row, [columns[word] for word in text & columns.keys()]] = 1
    vectors *= np.log([1 + len(texts) / count for _, count in common], dtype=np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
    likeness = vectors @ vectors.T
    order, current = [], 0
    for _ in texts:
        order += places[texts[current]]
        likeness[:, current] = -1
        current = int(likeness[current].argmax())
    return order
