"""Short names for parameters."""

import re

from agentcore.skills.definition import slug

_MOST_WORDS = 3
_LONGEST = 24
_FILLER = re.compile(
    r"please|enter|type|choose|select|your|you|the|an?|of|for|to|in|on|is|are|do|does|what|which|would|like|may|use|here"
    r"|this|that|we|us|our|should|be|required|optional"
)
_ASIDE = re.compile(r"[(\[（].*?[)\]）]")


def _is_short(name: str) -> bool:
    return 0 < len(name) <= _LONGEST and name.count("_") < _MOST_WORDS


def _telling(text: str) -> str:
    return "_".join(word for word in slug(text).split("_") if not _FILLER.fullmatch(word))


def short_name(label: str, attribute: str = "") -> str:
    """A name of up to three words: the label, its start, or else the field's `name` attribute if that is words."""
    start = re.split(r"[:;,?!]|\.\s|\s[-–—]\s", _ASIDE.sub(" ", label))[0]
    spelt = slug(re.sub(r"^(field|txt|input|id)[_-]|(?<=[a-z])(?=[A-Z])", " ", attribute))
    worded = spelt if re.fullmatch(r"[a-z]{3,}(_[a-z]{2,})*", spelt) else ""
    is_a_sentence = slug(start).count("_") >= _MOST_WORDS + 1
    choices = slug(label), worded if is_a_sentence else "", _telling(start), worded
    phrase = _telling(re.split(r"(?<=\w) (?:of|for|to|in|that) ", start)[0])
    cut = "_".join((phrase or slug(label)).split("_")[:_MOST_WORDS])[:_LONGEST].strip("_")
    return next(filter(_is_short, choices), cut)
