"""Small PDFs for tests."""


def pdf(*pages, trailer=""):
    """A PDF with one line of text on each page. Readers rebuild its missing cross-reference table."""
    kids = " ".join(f"{3 + 2 * at} 0 R" for at in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    for text in pages:
        drawing = f"1 0 0 rg 0 0 300 60 re f 0 g BT /F 14 Tf 20 100 Td ({text}) Tj ET"
        page = f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 150]/Resources{font}/Contents {len(objects) + 2} 0 R>>"
        objects += [page, f"<</Length {len(drawing)}>>stream\n{drawing}\nendstream"]
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R{trailer}>>\n%%EOF\n".encode()


def locked_pdf():
    key = "41" * 32
    return pdf("Locked", trailer=f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{key}>/U<{key}>>>")
