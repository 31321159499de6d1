"""Which files the `accept` attribute of a file field lets a person choose."""

import mimetypes

_OFFICE = "application/vnd.openxmlformats-officedocument"
# Types that browsers and pages use, and that Python's table lacks on some systems.
_ALSO = {
    ".csv": ("text/csv", "application/csv", "application/vnd.ms-excel", "text/comma-separated-values"),
    ".docx": (f"{_OFFICE}.wordprocessingml.document",),
    ".jpeg": ("image/jpg",),
    ".jpg": ("image/jpg",),
    ".m4a": ("audio/mp4", "audio/m4a"),
    ".md": ("text/markdown",),
    ".mp3": ("audio/mp3",),
    ".pptx": (f"{_OFFICE}.presentationml.presentation",),
    ".webm": ("audio/webm",),
    ".webp": ("image/webp",),
    ".xlsx": (f"{_OFFICE}.spreadsheetml.sheet",),
    ".xml": ("application/xml", "text/xml"),
    ".zip": ("application/zip-compressed",),
}


def _matches(name: str, wanted: str) -> bool:
    if wanted.startswith("."):
        return name.endswith(wanted)
    if wanted in ("*/*", "application/octet-stream"):
        return True
    suffix = f".{name.rpartition('.')[2]}"
    types = [*filter(None, [mimetypes.guess_type(f"file{suffix}", strict=False)[0]]), *_ALSO.get(suffix, ())]
    if wanted.endswith("/*"):
        return any(each.startswith(wanted[:-1]) for each in types)
    suffixes = mimetypes.guess_all_extensions(wanted, strict=False)
    if not (types or suffixes):
        return True  # both are unknown here, so the page has to decide
    return suffix in suffixes or wanted.replace("/x-", "/") in (each.replace("/x-", "/") for each in types)


def is_accepted(name: str, accept: str) -> bool:
    """Entries that are neither an extension nor a type are ignored, as browsers do."""
    entries = (each.partition(";")[0].strip() for each in accept.lower().split(","))
    valid = [each for each in entries if each.startswith(".") or "/" in each]
    return not valid or any(_matches(name.lower(), each) for each in valid)
