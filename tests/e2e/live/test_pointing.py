import base64
import io

from PIL import Image
from playwright.async_api import expect

from tests.support.pilot import act
from tests.support.waiting import until

PAGE = """<body style="height: 3000px; font-size: 20px; line-height: 60px"><p style=margin-top:300px>
Plain <span id=circled>brass lamp</span> and <span id=underlined>oak table</span> too <button>Buy it</button></p>
<div id=pane style="height: 150px; overflow: auto"><p style=height:900px><br><span id=inner>deep inside</span></div>"""


async def test_marks_become_a_quote_that_the_model_receives(operator, remote, page, sandbox, model):
    await sandbox(f"open {remote.page(PAGE)}")
    await expect(operator.screen).to_be_visible()
    quote, marks = page.get_by_role("group", name="Quote"), page.locator("#marks > *")

    async def circle(selector):
        corners = [(-0.02, -0.4), (1.02, -0.4), (1.02, 1.4), (-0.02, 1.4), (-0.02, -0.3)]
        await operator.drag(*[await operator.at(selector, *corner) for corner in corners])

    await page.keyboard.down("Alt")
    await circle("#underlined")
    await page.keyboard.up("Alt")
    await expect(quote.locator("q")).to_have_text(["oak table"])
    await quote.get_by_role("button", name="Remove the quote").click()
    await expect(marks).to_have_count(0)

    await page.get_by_role("button", name="Point at things").click()
    await circle("#circled")
    await operator.drag(await operator.at("#underlined", 0, 1.1), await operator.at("#underlined", 1, 1.1))
    await operator.click("button")
    await circle("#inner")
    await expect(quote.locator("q")).to_have_text(["brass lamp", "oak table", '[button "Buy it"]', "deep inside"])
    await expect(page.locator("#take")).to_have_text("Take over")  # pointing needs no controls

    async def tops():
        return await marks.evaluate_all("(marks) => marks.map((mark) => Math.round(mark.getBBox().y))")

    async def moved_by(*wanted):
        return [before - now for before, now in zip(first, await tops(), strict=False)] == list(wanted)

    await expect(marks).to_have_count(4)
    first = await tops()
    await remote("scrollBy(0, 200), pane.scrollBy(0, 30)")
    await until(lambda: moved_by(200, 200, 200, 230))

    model.play(act("done", output="I see."))
    await page.get_by_label("Message").fill("Which is cheaper?")
    await page.keyboard.press("Enter")
    await expect(page.locator(".answer")).to_have_text("I see.")
    await expect(quote).to_be_hidden()
    await expect(marks).to_have_count(0)
    told = model.last_prompt.partition("Which is cheaper?")[2].partition("# The page now")[0]
    assert all(part in told for part in (remote.site.url, "circle", "brass lamp", "underline", "oak table", "Buy it"))
    picture = model.requests[-1]["messages"][-1]["content"][0]["image_url"]["url"].partition(",")[2]
    colours = Image.open(io.BytesIO(base64.b64decode(picture))).getcolors(1 << 24)
    assert sum(count for count, (red, green, _) in colours if red > 190 and green < 80) > 1000

    await sandbox(f"open {remote.site.page('Away', '/away')}")
    await page.locator(".said").get_by_role("button", name="brass lamp").click()
    await expect(page.get_by_label("Address")).to_have_value(f"{remote.site.url}/page")
    await remote.has("scrollY > 0 && circled.getBoundingClientRect().top > 0")
