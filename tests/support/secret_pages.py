"""Forms for a one-time code, as sites build them, and a way to see whether a picture shows a secret."""

import io
from functools import lru_cache

from PIL import Image, ImageChops

# Draws in red whatever may be secret.
RED = """<style>* { caret-color: transparent; outline: none }
  input:not([type=password]), p { color: red !important; font: bold 40px serif; transition: color .2s }</style>"""
_ADVANCES = 'oninput="this.nextElementSibling?.focus()"'
_SPREADS = 'oninput="[...this.value].forEach((digit, at) => this.parentNode.children[at].value = digit)"'
_PAINTS = "oninput=\"[...painted.children].forEach((box, at) => box.textContent = this.value[at] ?? '')\""


def _boxes(attributes):
    inputs = (f'<input name=d{at} aria-label="Digit {"ABCDEF"[at]}" size=1 {attributes}>' for at in range(6))
    return f"<div>{''.join(inputs)}</div>"


ONE_FIELD = "<input name=answer aria-label=Answer>"
BOXES = _boxes(f"maxlength=1 {_ADVANCES}")
SPREAD = _boxes(_SPREADS)
PAINTED = (
    f"<div><input name=answer aria-label=Answer style=opacity:.02 {_PAINTS}>"
    f"<div id=painted>{'<p style=cursor:pointer onclick=0></p>' * 6}</div></div>"
)
DIGITS = "[...document.querySelectorAll('input')].map((box) => box.value)"


def pixels(picture):
    with Image.open(io.BytesIO(picture)) as image:
        return image.convert("RGB")


@lru_cache(8)
def shows_red(picture):
    red, green, _ = pixels(picture).split()
    return ImageChops.subtract(red, green).getextrema()[1] > 130


@lru_cache(8)
def colour_at_foot(picture):
    image = pixels(picture)
    return image.getpixel((image.width // 2, image.height - 9))
