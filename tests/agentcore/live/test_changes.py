"""The `changes` format: what a viewer draws is the page, whatever it does and whichever frames are skipped."""

import asyncio
import io
import json
import random
import threading
from functools import cache
from itertools import count

import numpy as np
import pytest
from PIL import Image, ImageDraw

from agentcore.live import encoder
from agentcore.live.encoder import Encoder
from tests.support.changes import redraw

SIZE = 330, 250  # neither is a whole number of blocks
scenes = count(1)


@cache
def _text(seed):
    chance, picture = random.Random(seed), Image.new("RGB", (700, 700), "white")
    pen = ImageDraw.Draw(picture)
    for y in range(0, 700, 19):
        ink = chance.choice(["black", "black", "#777", "#00e"])
        pen.text((0, y), "".join(chance.choices("parcels depot 07", k=80)), fill=ink, font_size=12)
    pen.rectangle((500, 0, 700, 700), "white")
    return picture


def document(seed=0):
    """Text on the left, and a plain margin from x = 500."""
    return _text(seed).copy()


def window(page, x=0, y=0):
    return page.crop((x, y, x + SIZE[0], y + SIZE[1]))


def saved(picture, kind="JPEG"):
    picture.save(file := io.BytesIO(), kind, quality=30)
    return file.getvalue()


def errors(one, other):
    """The root mean square error of brightness, and the largest error in the mean of 8 by 8 pixels."""
    one, other = one.convert("L"), other.convert("L")
    fine, coarse = (np.subtract(one.reduce(n), other.reduce(n), dtype=float) for n in (1, 8))
    return np.sqrt((fine**2).mean()), np.abs(coarse[:-1, :-1]).max()


class Watcher:
    def __init__(self):
        self.encoder, self.picture, self.header, self.seconds = Encoder(), None, {}, 0

    def skip(self, picture, *, sharp=False, after=1, scene=None, **about):
        self.scene = scene or (self.scene if sharp else next(scenes))
        self.seconds += after
        header = {"tab": 1, "width": SIZE[0], "height": SIZE[1], "zoom": 1, "sharp": sharp, "scene": self.scene} | about
        self.encoder.note(header, image := saved(picture, "PNG" if sharp else "JPEG"), self.seconds)
        return header, image

    async def see(self, picture, *, busy=False, **about):
        """Returns the bytes that were sent, as a share of the whole frame's."""
        whole_header, whole = self.skip(picture, **about)
        self.header, image = await self.encoder.encode(whole_header, whole, busy=busy)
        self.picture = redraw(self.picture, self.header, image)
        return (len(json.dumps(self.header, separators=",:")) + len(image)) / (
            len(json.dumps(whole_header)) + len(whole)
        )


@pytest.mark.parametrize("seed", range(3))
async def test_the_picture_never_drifts_from_the_page(seed):
    chance, page, watcher, x, y, differences = random.Random(seed), document(seed), Watcher(), 200, 200, 0
    for turn in range(40):
        x = min(370, max(0, x + chance.choice([0, 0, 0, chance.randint(-40, 40)])))
        y = min(450, max(0, y + chance.choice([0, 1, -3, chance.randint(-90, 90)])))
        left, top = x + chance.randrange(300), y + chance.randrange(220)
        spot = left, top, left + chance.randint(2, 40), top + chance.randint(2, 40)
        if chance.random() < 0.4:
            page.paste(chance.choice(["#1f2937", "#f4f4f4", "#fdd"]), spot)
        shown = window(page, x, y)
        if seed % 2:  # a sticky header and a spinner
            shown.paste(window(page).crop((0, 0, 330, 37)))
            ImageDraw.Draw(shown).arc((150, 120, 180, 150), turn * 40, turn * 40 + 200, "red", 3)
        if chance.random() < 0.2:
            watcher.skip(shown)
            continue
        assert await watcher.see(shown) <= 1
        differences += "changes" in watcher.header
        (fine, coarse), (usual, _) = errors(watcher.picture, shown), errors(Image.open(io.BytesIO(saved(shown))), shown)
        assert (fine < usual * 1.25, coarse < 24) == (True, True), (turn, fine, usual, coarse)
        if chance.random() < 0.1:
            await watcher.see(shown, sharp=True)
    assert differences > 20


@pytest.mark.parametrize("shift", [(0, 5), (0, -43), (7, 0), (-30, 0), (9, -14)])
async def test_a_scrolled_picture_is_moved(shift):
    page, watcher = document(), Watcher()
    await watcher.see(window(page, 100, 100))
    assert await watcher.see(window(page, 100 + shift[0], 100 + shift[1])) < 0.6
    assert watcher.header["changes"]["shift"] == shift


@pytest.mark.parametrize("step", [0, 3])
@pytest.mark.parametrize("towards", [(1, 1, 1), (0, 0, 1)])
async def test_a_slow_fade_is_not_lost(step, towards):
    page, watcher = document(), Watcher()
    for turn in range(24):
        page.paste(colour := tuple(255 - turn * part for part in towards), (540, 100, 600, 220))
        await watcher.see(window(page, 300, turn * step))
        assert np.abs(np.subtract(watcher.picture.getpixel((270, 160 - turn * step)), colour)).max() <= 10


async def test_faint_small_print_shows_at_once_in_a_scrolling_page():
    page, watcher = document(), Watcher()
    await watcher.see(window(page, 300))
    ImageDraw.Draw(page).text((560, 100), "7", fill="#ccc", font_size=12)
    await watcher.see(window(page, 300, 5))
    assert watcher.header["changes"]["moved"]
    assert watcher.picture.crop((255, 90, 275, 115)).convert("L").getextrema()[0] < 240


async def test_a_word_that_changes_colour_shows_at_once_in_a_scrolling_page():
    page, watcher = document(), Watcher()
    for y, ink in ((0, "black"), (5, "#d00")):
        page.paste("white", (540, 90, 620, 120))
        ImageDraw.Draw(page).text((550, 100), "Overdue", fill=ink, font_size=14)
        await watcher.see(window(page, 300, y))
    red, green, _ = np.mean(watcher.picture.crop((250, 98, 300, 110)), axis=(0, 1))
    assert (bool(watcher.header["changes"]["moved"]), red - green > 30) == (True, True)


async def test_moved_blocks_are_replaced_soon_after_the_scrolling_ends():
    page, watcher, shares = document(), Watcher(), []
    await watcher.see(window(page))
    for turn in range(10):
        shown = window(page, 0, 5)
        shown.paste((turn * 25, 0, 0), (0, 0, 9, 9))
        shares.append(await watcher.see(shown))
    assert sum(share > 0.6 for share in shares) == 1


@pytest.mark.parametrize("after", [0.01, 1])
async def test_a_sharp_picture_stays_where_nothing_changes(after):
    shown, watcher = window(document()), Watcher()
    watcher.skip(shown)
    await watcher.see(shown, sharp=True)
    shown.paste("black", (300, 200, 310, 210))
    await watcher.see(shown, after=after)
    assert np.equal(watcher.picture, shown).all(axis=2).mean() > 0.95


async def test_a_sharp_picture_of_a_later_moment_leaves_no_trace():
    watcher, pictures = Watcher(), [window(document()) for _ in range(3)]
    pictures[1].paste("black", (50, 50, 70, 70))
    pictures[2].paste("black", (150, 50, 170, 70))
    await watcher.see(pictures[0])
    await watcher.see(pictures[1], sharp=True)
    await watcher.see(pictures[2], after=0.01)
    assert ("changes" in watcher.header, errors(watcher.picture, pictures[2])[1] < 24) == (True, True)


@pytest.mark.parametrize("why", ["tab", "zoom", "size", "busy", "lost", "joined at rest", "another page"])
async def test_a_frame_is_whole(why):
    page, watcher = document(), Watcher()
    await watcher.see(window(page))
    if why == "lost":
        watcher.encoder.forget()
    if why == "joined at rest":
        await watcher.see(window(page), sharp=True, scene=next(scenes))
    shown = {"size": page, "another page": window(document(1))}.get(why, window(page, 0, 4))
    await watcher.see(shown, **({why: 2} if why in ("tab", "zoom", "busy") else {}))
    assert "changes" not in watcher.header


async def test_viewers_share_the_work_and_do_not_queue_for_it(monkeypatch):
    page, watchers, jobs, may_end = document(2), [Watcher() for _ in range(10)], [], threading.Event()
    difference = encoder.difference
    monkeypatch.setattr(encoder, "difference", lambda *job: may_end.wait(30) and (jobs.append(job) or difference(*job)))
    for watcher, y in zip(watchers, [0] * 6 + [1, 2, 3, 4], strict=True):
        await watcher.see(window(page, 0, y))
    seeing = [asyncio.create_task(watcher.see(window(page, 0, 9))) for watcher in watchers]
    await asyncio.wait(seeing[-2:])
    may_end.set()
    await asyncio.gather(*seeing)
    assert (["changes" in watcher.header for watcher in watchers], len(jobs)) == ([True] * 8 + [False] * 2, 3)
