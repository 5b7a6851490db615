"""Marking one question for 300 students: keys for each answer, and the wait for the next."""

import random
import statistics
import tempfile
import time
from pathlib import Path

from mha_grader._grading.batch import Batch
from tests.support.browser import chromium
from tests.support.courses import cell_of, class_by_id, hand_in, new_course
from tests.support.marker import NAME, AtThePage, marking_server
from tests.support.marking import part_of
from tests.support.notebooks import blank, solutions

STUDENTS = 300
PART = "c_explain"
LIMIT_MS, LIMIT_KEYS = 100, 3
MARKS = {"12": 2, "1": 1, "2": 1, "0": 0}  # by the keys that give each

# By the browser's own clock, from Enter to the frame that shows the next answer, and to the
# server's word that the mark is saved. Keys count again from then.
_WATCH = """() => {
  Object.assign(window, { shown: [], saved: [] });
  let pressed, label;
  const labelNow = () => document.getElementById("label").textContent;
  addEventListener("keydown", (event) => { pressed = event.timeStamp; label = labelNow(); }, true);
  new MutationObserver(() => {
    const [start, place, isSaved] = [pressed, saved.length, !document.querySelector("[inert]")];
    if (labelNow() !== label) {
      requestAnimationFrame(() => setTimeout(() => { shown[place] = performance.now() - start; }));
    }
    label = labelNow();
    if (isSaved) saved.push(performance.now() - start);
  }).observe(document.getElementById("task"), { childList: true });
}"""


def main() -> None:
    rng, sentences = random.Random(0), solutions(NAME)[PART].split(". ")
    notebook = blank(NAME)  # quicker to grade, and it fills as many rows of the gradebook
    with tempfile.TemporaryDirectory() as scratch:
        course, students = new_course(Path(scratch, "course")), []
        for n in range(STUDENTS):
            answer = f"{'. '.join(rng.sample(sentences, 3))}. Take $h = {n + 2}$."
            students.append(f"s{n:03}")
            cell_of(notebook, PART).source = answer
            hand_in(course, students[-1], notebook, NAME)
        Batch(course, NAME).grade(students, warn=print)

        with marking_server(course, scratch) as lab, chromium() as browser:
            started = time.perf_counter()
            marker = AtThePage(browser, lab, "Bench")
            opening = time.perf_counter() - started
            marker.page.evaluate(_WATCH)
            given = rng.choices(list(MARKS), k=STUDENTS)
            for done, keys in enumerate(given, 1):
                for key in (*keys, "Enter"):
                    marker.page.keyboard.press(key)
                marker.page.wait_for_function("done => saved.length >= done", arg=done)
            # After the last, there is no next answer.
            shown, confirmed = (
                marker.page.evaluate(name)[: done - 1] for name in ("shown", "saved")
            )
        saved = [part_of(standing, PART).score for standing in class_by_id(course, NAME).values()]
    if sorted(saved) != sorted(MARKS[keys] for keys in given):
        raise SystemExit("The gradebook does not hold the marks that were given.")
    counts = [len(keys) + 1 for keys in given]
    print(f"opening the page  {opening:.1f} s")
    print(
        f"keys an answer    mean {statistics.mean(counts):.1f}, most {max(counts)} of {LIMIT_KEYS}"
    )
    for name, waits in (("next answer shown", shown), ("save confirmed", confirmed)):
        middle, slow = statistics.median(waits), statistics.quantiles(waits, n=20)[-1]
        print(
            f"{name:18}median {middle:.0f} ms, 95th percentile {slow:.0f} ms: "
            f"{slow / LIMIT_MS:.2f} of {LIMIT_MS} ms"
        )
