"""The console's page in a real browser, at the size of a phone."""

import contextlib

from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from browser import opened

SIZE = {"width": 390, "height": 844}
PATIENCE_S = 120


class Phone:
    def __init__(self, browser):
        self.browser = browser

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return self.browser.execute_script("return document.querySelector(arguments[0])?.innerText ?? ''", selector)

    def until(self, condition):
        try:
            return WebDriverWait(self.browser, PATIENCE_S, 0.1).until(lambda _: condition())
        except Exception as error:
            error.add_note(self.text("body"))
            raise

    def sees(self, selector, words):
        self.until(lambda: words in self.text(selector))

    def tap(self, selector):
        self.find(selector).click()

    def tab(self, name):
        self.tap(f"nav [data-tab={name}]")

    def confirm(self, selector):
        self.tap(selector)
        self.tap(selector)

    def go(self, label, phase):
        """The button ignores a tap just after its label has changed.

        Reading the label and tapping are one step, or on a busy machine a tap meant for Start would land on Pause.
        """
        script = "const go = document.querySelector('#go'); if (go.innerText === arguments[0]) go.click()"
        self.sees("#go", label)
        self.until(lambda: phase in self.text("#phase") or self.browser.execute_script(script, label))

    def fill(self, form, **values):
        for name, value in values.items():
            field = self.find(f"{form} [name={name}]")
            if field.tag_name == "select":
                Select(field).select_by_value(value)
            else:
                field.clear()
                field.send_keys(value)

    def push_joystick(self, right_px, down_px):
        ActionChains(self.browser, 0).move_to_element_with_offset(
            self.find("#joystick"), right_px, down_px
        ).click_and_hold().perform()

    def lift_finger(self):
        ActionChains(self.browser, 0).release().perform()

    def fetch(self, path):
        script = "fetch(arguments[0]).then(answer => answer.text()).then(arguments[1])"
        return self.browser.execute_async_script(script, path)

    def is_in_view(self, selector):
        script = """const wanted = document.querySelector(arguments[0]), box = wanted.getBoundingClientRect();
            return document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2) === wanted"""
        return self.browser.execute_script(script, selector)


@contextlib.contextmanager
def phone_at(address):
    with opened("about:blank", steered=True) as browser:
        browser.browsing_context.set_viewport(browser.current_window_handle, SIZE)
        browser.get(address)
        yield Phone(browser)
