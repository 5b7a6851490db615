"""The memory that a student takes on a real hub. Run `python -m bench.hub` as root.

It makes throwaway Unix accounts and removes them, so `make bench` leaves it out.
"""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import psutil

from tests.platforms.hub import Person, running_hub

RUN_ALL = "%run {}"


def _bytes_of(processes: list[psutil.Process]) -> tuple[int, int]:
    """Resident memory, and the part of it that a second student could not share."""
    resident = own = 0
    for process in processes:
        with suppress(psutil.Error):
            memory = process.memory_info()
            resident, own = resident + memory.rss, own + memory.rss - memory.shared
    return resident, own


def _report(
    name: str, family: Callable[[], list[psutil.Process]], job: Callable[[], object]
) -> None:
    samples = []
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(job)
        while not running.done():
            samples.append(_bytes_of(family()))
            time.sleep(0.05)
        running.result()
    samples.append(_bytes_of(family()))
    peak, peak_own = map(max, zip(*samples, strict=True))
    print(f"{name:28}{peak / 1e6:10.0f}{peak_own / 1e6:10.0f}{samples[-1][1] / 1e6:12.0f}")


def main() -> None:
    with running_hub(["ada"], []) as hub:
        print(f"{'MB':28}{'peak':>10}{'peak own':>10}{'own at end':>12}")
        _report("hub and proxy", lambda: [hub.process, *hub.process.children()], lambda: None)
        student = Person(hub, "ada")
        student.wait_for_server()

        def theirs() -> list[psutil.Process]:
            return [
                p for p in psutil.process_iter(["username"]) if p.info["username"] == student.name
            ]

        _report("server, no notebook", theirs, lambda: None)
        lessons = sorted(p.name for p in student.account.home.glob("mha-course/0[1-9]*.ipynb"))
        for lesson in lessons:
            student.python("pass")
            _report(
                f"server, {lesson[:-6]}", theirs, partial(student.python, RUN_ALL.format(lesson))
            )
            student.close_kernel()


if __name__ == "__main__":
    main()
