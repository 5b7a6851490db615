"""The system's Firefox, for smoke tests. Playwright drives only a build of its own."""

import gc
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

from marionette_driver import Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from tests.support.browser import free_port

PROGRAM = shutil.which("firefox-esr") or shutil.which("firefox")


class Window:
    """The few things that a smoke test does. `driver` is Marionette, for anything else."""

    def __init__(self, driver):
        self.driver = driver

    def goto(self, url):
        self.driver.navigate(url)

    def evaluate(self, expression):
        """The value of a JavaScript expression in the page. A promise is awaited."""
        return self.driver.execute_script(f"return ({expression});", sandbox=None)

    def wait_for(self, expression, seconds=120):
        waiting = Wait(self.driver, timeout=seconds, interval=0.25)
        return waiting.until(lambda _: self.evaluate(expression), message=expression)

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()

    def press(self, *keys):
        """Press keys together. Each is a character, or a name such as ARROW_RIGHT or SHIFT."""
        codes = [key if len(key) == 1 else getattr(Keys, key) for key in keys]
        chord = self.driver.actions.sequence("key", "keyboard")
        for code in codes:
            chord.key_down(code)
        for code in reversed(codes):
            chord.key_up(code)
        chord.perform()

    def screenshot(self, path):
        Path(path).write_bytes(self.driver.screenshot(format="binary", full=False))


@contextmanager
def firefox(width=1280, height=800):
    """A headless window with a new profile. It looks up no name, so only loopback is in reach."""
    with tempfile.TemporaryDirectory() as folder:
        driver = Marionette(
            bin=PROGRAM,
            port=free_port(),
            headless=True,
            workspace=folder,
            gecko_log=str(Path(folder, "firefox.log")),
            startup_timeout=180,
            prefs={"network.dns.disabled": True, "network.proxy.type": 0},
        )
        try:
            driver.start_session()
            driver.set_window_rect(width=width, height=height)
            yield Window(driver)
        finally:
            driver.cleanup()
            driver.instance = None
            gc.collect()  # its profile cleans up when collected, which fails noisily at exit
