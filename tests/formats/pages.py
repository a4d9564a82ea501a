"""Drives the HTML page in Chromium."""

from samples import output, render
from selenium.webdriver import ActionChains

FRAME_HEIGHT = 23


class Page:
    def __init__(self, browser, file):
        self.browser, self.file = browser, file

    def open(self, source=None, *options):
        if source:
            render(source, self.file, *options)
        # A reload would keep the zoom.
        self.browser.get("about:blank")
        self.browser.get(self.file.as_uri())

    def compare(self, before, after, *options):
        output("diff", before, after, "-o", self.file, *options)
        self.open()

    def resize(self, width, height):
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", dict(
            width=width, height=height, deviceScaleFactor=1, mobile=False))

    def back(self):
        """Returns once the page has taken the step."""
        self.browser.execute_async_script(
            "addEventListener('popstate', () => arguments[0](), {once: true}); history.back()")

    def keys(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def links(self, table):
        return self.browser.find_elements("css selector", f"{table} td button")

    def status(self):
        return self["#flame-status"].text

    def is_in_sight(self, selector):
        """Whether all of it is within the window, and none of its text is hidden."""
        return self.browser.execute_script("""
            const [node] = arguments, {top, bottom, left, right} = node.getBoundingClientRect();
            return bottom > top && top >= 0 && bottom <= innerHeight && left >= 0 &&
                right <= innerWidth && node.scrollWidth <= node.clientWidth""", self[selector])

    def __getitem__(self, selector):
        return self.browser.find_element("css selector", selector)

    def rows(self, table):
        return self.browser.execute_script(
            "return [...arguments[0].rows].map(row => [...row.cells].map(cell => cell.innerText))",
            self[f"{table} tbody"])

    def names(self):
        return [row[0] for row in self.rows("#classes")]

    def click(self, element):
        """The driver does not scroll to an element of which a part of a pixel shows, and misses."""
        self.browser.execute_script("""
            const [node] = arguments, {top, bottom} = node.getBoundingClientRect();
            if (top < 0 || bottom > innerHeight) node.scrollIntoView({block: "center"})""", element)
        element.click()

    def press(self, label):
        self.click(self.browser.find_element("xpath", f"//button[text()='{label}']"))

    def point(self, selector, across, y):
        """Moves the pointer to a share of an element's width, and y pixels below its top."""
        size = self[selector].size
        return ActionChains(self.browser, duration=0).move_to_element_with_offset(
            self[selector], (across - 0.5) * size["width"], y - size["height"] / 2)

    def frame(self, across, depth):
        return self.point("#flame", across, (depth + 0.5) * FRAME_HEIGHT)

    def tip(self, across, depth):
        self.frame(across, depth).perform()
        return self["#tip"].text

    def picture(self, selector):
        return self.browser.execute_script("return arguments[0].toDataURL()", self[selector])

    def color(self, across, depth):
        """The red, green and blue of a frame, above its label."""
        return self.browser.execute_script("""
            const [canvas, across, y] = arguments;
            const copy = new OffscreenCanvas(1, 1).getContext("2d");
            copy.drawImage(canvas, -Math.round(across * canvas.width), -y * devicePixelRatio);
            return [...copy.getImageData(0, 0, 1, 1).data].slice(0, 3)""",
                                           self["#flame"], across, depth * FRAME_HEIGHT + 2)
