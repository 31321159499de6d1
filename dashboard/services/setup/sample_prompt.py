"""A made-up step in the middle of a task, as large as a real one gets."""

import io
from itertools import count

from PIL import Image, ImageDraw

from agentcore.agent.history import History
from agentcore.agent.reply import SCHEMA_NAME, reply_schema, system_prompt
from agentcore.browser.reading.snapshot import CHARACTERS_A_TOKEN
from agentcore.config import Config
from agentcore.events import Message, Step
from agentcore.llm.model import Prompt, data_url
from agentcore.security.injection import Fence

_STEPS = 17  # the history then has an aged part, and its longest recent part
_GOODS = ("desk lamp", "bookcase", "wall clock", "floor cushion", "reading chair", "coat stand", "side table")
_MATERIALS = ("Oak", "Brass", "Linen", "Walnut", "Steel")


def _product(number: int) -> str:
    return f"{_MATERIALS[number % len(_MATERIALS)]} {_GOODS[number % len(_GOODS)]} no. {100 + number}"


def _ref(number: int) -> str:
    return f"@e{number * 2654435761 % 16**6:06x}"


def _page(characters: int) -> str:
    page = f"Page: Catalogue\nURL: https://shop.example/catalogue?page={_STEPS + 1}\n# Catalogue, last page"
    for number in count(1):
        entry = (
            f'\n{_ref(2 * number)} [link] "{_product(number)}"\n'
            f"${19 + number * 7 % 180}.50, with {number * 3 % 40 + 1} in stock. Delivered within three working days.\n"
            f'{_ref(2 * number + 1)} [button] "Add to basket"'
        )
        if len(page) + len(entry) > characters:
            break
        page += entry
    return page


def _history(fence: Fence) -> History:
    task = f"Find the {_product(1)} in the catalogue, and tell me its price."
    history = History(fence, [Message(text=task, author="", starts_task=True)])
    for number in range(1, _STEPS + 1):
        step = Step(
            step=number,
            source="agent",
            thought=f"Page {number} of the catalogue does not list it, so I go on to the next page.",
            actions=[{"tool": "click", "ref": _ref(1000 + number)}],
            summary='Click link "Next page"',
            result=f'Clicked the link "Next page". The page is now https://shop.example/catalogue?page={number + 1}.',
        )
        history.add(step)
    return history


def picture(config: Config) -> bytes:
    image = Image.new("RGB", (config.viewport_width, config.viewport_height), "white")
    ImageDraw.Draw(image).text((20, 20), _page(2000), fill="black", font_size=14)
    image.save(encoded := io.BytesIO(), "JPEG", quality=config.screenshot_quality)
    return encoded.getvalue()


def full_size(config: Config) -> Prompt:
    fence = Fence()
    aged, recent = _history(fence).render()
    start, page = f"# So far\n{aged}", _page(config.observation_tokens * CHARACTERS_A_TOKEN)
    text = f"{start}{recent}\n\n# The page now\n{fence.around(page)}"
    images = [data_url(picture(config))] if config.main_use_screenshot else []
    return Prompt(system_prompt(), text, SCHEMA_NAME, reply_schema(), images, len(start))
