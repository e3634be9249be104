"""Headless Chromium on a TensorBoard page."""

import io
import os
import shutil

import numpy as np
from board import wait_for
from PIL import Image
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException

# Most dashboards are nested shadow trees, which a plain selector does not enter.
FIND = """
const search = (root, selector) => [
    ...root.querySelectorAll(selector),
    ...[root, ...root.querySelectorAll("*")]
        .flatMap((element) => element.shadowRoot ? search(element.shadowRoot, selector) : []),
];
return arguments[0]
    .reduce((roots, selector) => roots.flatMap((root) => search(root, selector)), [document])
    .filter((element) => element.checkVisibility());
"""
FLAGS = [
    "--headless",
    "--window-size=1400,1000",
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--disable-dev-shm-usage",
    # Nothing but the page under test is fetched.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
]


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
            options.add_argument(flag)
        self.driver = webdriver.Chrome(
            options, webdriver.ChromeService(shutil.which("chromedriver"))
        )

    def open(self, board, dashboard):
        self.driver.get("about:blank")
        self.driver.get(f"{board.url}/#{dashboard}")

    def find(self, *selectors):
        """The visible elements that match the last selector, inside those that match the others."""
        return self.driver.execute_script(FIND, selectors)

    def wait(self, probe, what):
        """Like `wait_for`, on a page that may redraw itself at any moment."""

        def attempt():
            try:
                return probe()
            except StaleElementReferenceException:
                return None

        return wait_for(attempt, what, seconds=60)

    def properties(self, name, *selectors):
        return [element.get_property(name) for element in self.find(*selectors)]

    def texts(self, *selectors):
        return [text.strip() for text in self.properties("textContent", *selectors)]

    def pixels(self, *selectors):
        """What the first match looks like, as an array of RGB values."""
        found = self.find(*selectors)
        if not found or not all(found[0].size.values()):
            return np.zeros((0, 3), int)
        picture = Image.open(io.BytesIO(found[0].screenshot_as_png)).convert("RGB")
        return np.asarray(picture, int).reshape(-1, 3)
