"""A real browser: headless Chromium, with a profile of its own and no use of the network."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

FLAGS = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync"]
FLAGS += ["disable-background-networking", "disable-component-update", "disable-dev-shm-usage"]


def open_browser(profile, width=1280, height=900):
    """A selenium driver, for `with`."""
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    assert chromium and driver, "install the packages chromium and chromium-driver"
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in [*FLAGS, f"user-data-dir={profile}", f"window-size={width},{height}"]:
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:  # Its sandbox does not start for root.
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service(driver), options=options)
