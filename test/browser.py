"""Opens a page in a real browser."""

import contextlib
import os
import shutil
from pathlib import Path

import pytest


@contextlib.contextmanager
def opened(page, steered=False):
    """`page` is a file, or an address on loopback."""
    webdriver = pytest.importorskip("selenium.webdriver")
    if not shutil.which("geckodriver"):
        pytest.skip("needs Firefox and geckodriver")
    options = webdriver.FirefoxOptions()
    options.enable_bidi = steered
    options.add_argument("-headless")
    options.binary_location = str(Path(shutil.which("firefox")).resolve())
    options.set_preference("network.dns.disabled", True)  # The page needs no network, and the browser gets none.
    # Only its own installation's libraries, where its GTK is. ROS's would clash.
    environment = os.environ | {"LD_LIBRARY_PATH": str(Path(shutil.which("firefox")).parents[1] / "lib")}
    with webdriver.Firefox(options, webdriver.FirefoxService(shutil.which("geckodriver"), env=environment)) as browser:
        browser.get(page.as_uri() if isinstance(page, Path) else page)
        yield browser
