"""Works a session's browser through the dashboard's live view, and asks the page itself what happened there."""

import json
import threading
from urllib.parse import parse_qs, urlsplit

from playwright.async_api import expect

from tests.support.waiting import until

# Commands wait while a person holds the controls, so the page answers questions by way of its site.
_PROBE = """<script>
  var seen = [];
  (async () => {
    for (let after = 0; ; ) {
      const [number, path, code] = await (await fetch(`/probe?after=${after}`)).json();
      if (number > after && path === location.pathname) {
        let value;
        try { value = (0, eval)(code) ?? null } catch (error) { value = String(error) }
        await fetch(`/probe/answer?number=${number}&value=${encodeURIComponent(JSON.stringify(value))}`);
      }
      after = number;
    }
  })();
</script>"""


class Remote:
    """Pages of a site that can be asked to evaluate something."""

    def __init__(self, site):
        self.site = site
        self._question, self._answers, self._asked = (0, "", ""), {}, threading.Condition()
        site.pages["/probe"], site.pages["/probe/answer"] = self._next_question, self._take_answer

    def page(self, html, path="/page"):
        return self.site.page(html + _PROBE, path)

    async def __call__(self, code, path="/page"):
        with self._asked:
            number = self._question[0] + 1
            self._question = number, path, code
            self._asked.notify_all()
        await until(lambda: number in self._answers, 40)
        return self._answers[number]

    async def has(self, code, wanted=True, path="/page"):
        """Waits until the page gives that value."""
        latest = None

        async def matches():
            nonlocal latest
            return (latest := await self(code, path)) == wanted

        try:
            await until(matches, 30)
        except (AssertionError, TimeoutError):
            raise AssertionError(f"{code} is {latest!r}, not {wanted!r}") from None

    def _next_question(self, request):
        after = int(parse_qs(urlsplit(request.path).query)["after"][0])
        with self._asked:
            self._asked.wait_for(lambda: self._question[0] > after, 2)
            return json.dumps(self._question)

    def _take_answer(self, request):
        given = parse_qs(urlsplit(request.path).query)
        self._answers[int(given["number"][0])] = json.loads(given["value"][0])
        return "ok"


class Operator:
    """`page` is the dashboard, on a session's page."""

    def __init__(self, page, remote=None):
        self.page, self.remote, self.screen = page, remote, page.locator("#screen")

    async def take_over(self):
        await self.page.locator("#take").click()
        await expect(self.page.locator("#take")).to_have_text("Hand back")

    async def hand_back(self):
        await self.page.locator("#take").click()
        await expect(self.page.locator("#take")).to_have_text("Take over")

    async def go(self, text):
        await self.page.locator("#address").fill(text)
        await self.page.keyboard.press("Enter")

    async def open(self, html, path="/page"):
        """Takes the controls, as the address bar does, and waits until the page fits the panel."""
        await self.go(self.remote.page(html, path))
        await self.fitted(path)

    async def fitted(self, path="/page"):
        """Waits until the picture fills the panel and is of the page at its present size."""
        seen = {}

        async def fits():
            room = seen["panel"] = await self.page.locator("#stage").bounding_box()
            shown = seen["picture"] = await self.screen.bounding_box()
            if not shown or max(abs(room[side] - shown[side]) for side in ("width", "height")) > 2:
                return False
            seen["page"] = await self.remote("[innerWidth, innerHeight].join(' ')", path)
            seen["overlay"] = await self.page.locator("#overlay").get_attribute("viewBox")
            return seen["overlay"].endswith(seen["page"])

        try:
            await until(fits, 40)
        except TimeoutError:
            raise AssertionError(f"The picture does not fit the panel: {seen}") from None

    async def to_window(self, x, y):
        """A point of the remote page, as a point of the dashboard."""
        box = await self.screen.bounding_box()
        scale = box["width"] / float((await self.page.locator("#overlay").get_attribute("viewBox")).split()[2])
        return box["x"] + x * scale, box["y"] + y * scale

    async def at(self, selector, across=0.5, down=0.5, path="/page"):
        box = await self.remote(f"document.querySelector({selector!r}).getBoundingClientRect()", path)
        return await self.to_window(box["x"] + box["width"] * across, box["y"] + box["height"] * down)

    async def click(self, selector, across=0.5, path="/page", **options):
        await self.page.mouse.click(*await self.at(selector, across, path=path), **options)

    async def drag(self, *points):
        await self.page.mouse.move(*points[0])
        await self.page.mouse.down()
        for point in points[1:]:
            await self.page.mouse.move(*point, steps=4)
        await self.page.mouse.up()

    async def choose(self, label):
        """From the menu of tools."""
        await self.page.get_by_role("button", name="Tools").click()
        await self.page.get_by_role("menu").get_by_text(label).click()
