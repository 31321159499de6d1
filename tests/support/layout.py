"""Looks at a screen as a phone shows it."""

_FAULTS = """() => {
  const faults = [], room = document.documentElement.clientWidth;
  if (document.documentElement.scrollWidth > room) {
    const outside = [...document.querySelectorAll("*")].filter((each) => each.getBoundingClientRect().right > room);
    faults.push(`${document.documentElement.scrollWidth} px wide: ${outside[0]?.outerHTML.slice(0, 120)}`);
  }
  for (const heading of document.querySelectorAll(":is(h1, h2, h3, th, legend):not(.unseen)")) {
    const texts = document.createTreeWalker(heading, NodeFilter.SHOW_TEXT), range = new Range();
    while (texts.nextNode()) {
      for (const { 0: word, index } of texts.currentNode.data.matchAll(/[^\\s/-]+/g)) {
        range.setStart(texts.currentNode, index);
        range.setEnd(texts.currentNode, index + word.length);
        const lines = new Set([...range.getClientRects()].map(({ top }) => top));
        if (lines.size > 1 && word.length < 20) faults.push(`a heading breaks within ${word}`);
      }
    }
  }
  for (const field of document.querySelectorAll("input:is([type=search], [placeholder])")) {
    if (field.checkVisibility() && field.offsetWidth < 60) faults.push(`a field is squeezed: ${field.name}`);
  }
  return faults;
}"""


async def faults_on_a_phone(page):
    """Sideways overflow, headings that break within an ordinary word, and fields too narrow to type in."""
    size = page.viewport_size
    await page.set_viewport_size({"width": 390, "height": 800})
    faults = await page.evaluate(_FAULTS)
    await page.set_viewport_size(size)
    return faults
