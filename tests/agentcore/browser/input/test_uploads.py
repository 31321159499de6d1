import pytest

from agentcore.browser.input.file_types import is_accepted
from agentcore.browser.input.file_use import Use, judge
from agentcore.errors import ActionError

ZONES = """
<style>div, iframe { padding: 4px; height: 30px }</style>
<div id=plain><b id=words>Receipts</b></div> <button id=button>Files</button> <div id=host></div>
<div id=layered>Anywhere</div> <div id=layer hidden style="position:fixed;inset:0;height:auto"></div>
<div id=editor contenteditable>Note</div> <div id=careless>Careless</div>
<div id=picky>Pictures</div> <div id=lossy>Lossy</div>
<div ondragover="return false" ondrop="return false"><span id=pick>Pick</span></div>
<script>
  const allow = (event) => event.preventDefault();
  function zone(element, name) {
    if (name !== "editor") element.addEventListener("dragover", allow);
    element.addEventListener("click", () => say("clicked"));
    element.addEventListener("drop", async (event) => {
      if (name === "careless") event.stopPropagation();
      else event.preventDefault();
      const texts = await Promise.all([...event.dataTransfer.files].map((file) => file.text()));
      layer.hidden = true;
      say(`${name} ${event.isTrusted} ${texts}`);
    });
  }
  for (const each of [plain, button, layer, careless, editor]) zone(each, each.id);
  host.attachShadow({ mode: "open" }).innerHTML = "<button>Shadowed</button>";
  zone(host.shadowRoot.firstChild, "shadow");
  layered.ondragenter = () => (layer.hidden = false);
  layered.ondrop = picky.ondrop = lossy.ondrop = lossy.ondragover = allow;
  picky.ondragover = (event) => !event.dataTransfer.items[0].type.startsWith("image/");
  picky.ondragleave = () => say("left");
  pick.onclick = () => Object.assign(document.createElement("input"), { type: "file", accept: "image/*" }).click();
  pick.ondragenter = () => say("dragged");
</script>"""
FIELDS = """
<input type=file id=reads onchange="new FileReader().readAsText(this.files[0]); this.value = ''">
<input type=file id=keeps onchange="window.later = this.files[0]; this.value = ''">
<input type=file id=silent onchange="this.value = ''">
<input type=file id=foreign onchange="say('Nur Bilder'); this.value = ''">
<input type=file id=replaced onchange="this.replaceWith(this.cloneNode(), 'Got ' + this.files[0].name)">
<input type=file id=alerts onchange="alert('The file is too large.')">
<input type=file id=pictures accept=".PNG, image/jpeg" onchange="say('changed')">
<button id=asks onclick="confirm('Replace it?') && reads.click()">Replace</button>"""


@pytest.fixture(autouse=True)
def files(request):
    if "pilot" in request.fixturenames:
        for name in "ab":
            request.getfixturevalue("pilot").workspace.write(f"{name}.txt", name.encode() * 2)


async def test_zones_get_a_trusted_drop_and_no_click(pilot, show, said):
    await show(ZONES)
    targets = ("#words", "#button", "{Shadowed}", "#layered", "#careless", "#editor")
    dropped = await said(*(f"upload {target} a.txt b.txt" for target in targets))
    assert dropped == [f"{name} true aa,bb" for name in ("plain", "button", "shadow", "layer", "careless", "editor")]
    assert "did not take the drop" in await pilot.fails("upload #picky a.txt")
    assert "discarded a.txt" in await pilot.fails("upload #lossy a.txt")
    assert "takes image/*" in await pilot.fails("upload #pick a.txt")
    assert (await said())[len(dropped) :] == ["left"]
    assert len((await pilot("tab")).splitlines()) == 1  # the browser has opened no file


async def test_a_page_that_empties_its_field_may_or_may_not_have_taken_the_file(pilot, show, said):
    await show(FIELDS)
    for field in ("reads", "keeps", "replaced"):
        assert (await pilot(f"upload #{field} a.txt")).startswith("Gave a.txt")
    assert "discarded b.txt" in await pilot.fails("upload #silent b.txt")
    assert 'says: "Nur Bilder;"' in await pilot.fails("upload #foreign b.txt")
    assert "takes .PNG, image/jpeg" in await pilot.fails("upload #pictures b.txt")
    for target, cause in (("alerts", "refused the file"), ("asks", "No file was given")):
        assert cause in await pilot.fails(f"upload #{target} b.txt")
        await pilot("dialog dismiss")
    assert await said() == ["Nur Bilder"]


async def test_a_file_dropped_in_another_sites_frame_is_on_the_card(guarded, site):
    guarded.workspace.write("a.txt", b"aa")
    send = "event.preventDefault(); const body = new FormData(); body.append('f', event.dataTransfer.files[0]);"
    send += "fetch('/effect', { method: 'POST', body })"
    site.page(f'<button ondragover="event.preventDefault()" ondrop="{send}">Receipts</button>', "/inner")
    await guarded(f"open {site.page('<p style=height:1500px></p><iframe src=$OTHER/inner></iframe>')}")
    await guarded.fails("upload {Receipts} a.txt", 3)
    assert [(each.name, each.size) for each in guarded.host.questions[0].uploads] == [("a.txt", 2)]
    assert not site.effects
    guarded.host.answer = "approved"
    assert "Dropped a.txt" in await guarded("upload {Receipts} a.txt")
    assert b"\r\naa\r\n" in site.effects[0].body


@pytest.mark.parametrize(
    ("accept", "taken", "refused"),
    [
        (".PDF, .tar.gz", "a.pdf A.Pdf a.tar.gz", "a.gz pdf a.pdf.txt"),
        ("IMAGE/*", "a.png a.JPG a.webp a.svg", "a.pdf a.unknown png.txt"),
        ("image/jpg,text/csv; charset=utf-8", "a.jpeg a.csv", "a.png a.xlsx"),
        ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "a.xlsx", "a.csv"),
        ("audio/wav,application/x-zip-compressed", "a.wav a.zip", "a.mp3"),
        ("application/x-unheard-of", "a.unknown", "a.png"),
        ("*/*", "a.png a", ""),
        ("pdf, *,", "a.png", ""),
    ],
)
def test_what_a_field_accepts(accept, taken, refused):
    assert [name for name in f"{taken} {refused}".split() if is_accepted(name, accept)] == taken.split()


def saying(line, *, as_error=False, **more):
    naming = [line] if ".csv" in line else []
    return Use(new_lines=[line], naming_lines=naming, error_lines=[line] if as_error else [], **more)


NAME = ["invalid file.csv"]


@pytest.mark.parametrize(
    ("use", "failure"),
    [
        (saying("Added invalid file.csv", let_go=NAME), ""),
        (saying("1 attached"), ""),
        (saying("3 rows have errors", as_error=True, read=NAME), ""),
        (saying("Note,The lamp is too large", read=NAME), ""),
        (Use(naming_lines=NAME, let_go=NAME), ""),
        (saying("File is too big (3MiB).", as_error=True, read=NAME), "refused the file"),
        (saying("File is larger than 2 bytes", in_field=NAME), "refused the file"),
        (saying("invalid file.csv is no picture", let_go=NAME), "discarded"),
        (saying("invalid file.csv: Bilder bitte", as_error=True, let_go=NAME), "Bilder bitte"),
    ],
)
def test_what_counts_as_taken(use, failure):
    if failure:
        with pytest.raises(ActionError, match=failure):
            judge(use, NAME)
    else:
        assert judge(use, NAME) == "".join(f' The page says: "{line}"' for line in use.error_lines)
