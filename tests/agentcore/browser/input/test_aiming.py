"""Controls that are not where their element is, and the other mouse buttons."""

CLIPPED = "position:absolute;width:1px;height:1px;overflow:hidden;clip:rect(0 0 0 0)"


async def test_a_concealed_input_is_worked_through_its_drawing(pilot, show, said):
    await show(f"""<style>.box {{position:relative;width:200px;height:30px}} i {{padding:9px;cursor:pointer}}</style>
        <div onchange="say(event.target.id)">
          <label><span style="{CLIPPED}"><input id=clipped type=checkbox></span>Clipped</label>
          <div class=box onclick="event.isTrusted && bare.click()"><input id=bare type=checkbox style="{CLIPPED}"></div>
          <p onclick="event.isTrusted && event.target.previousSibling.click()">
            <input id=one type=radio name=r hidden><i>One</i><input id=two type=radio name=r hidden><i>Two</i></p>
          <p style="height:2000px"></p>
          <input id=away type=checkbox style="position:absolute;left:-9999px;top:0"><label for=away>Away</label></div>
        <div class=box onmouseenter="say('over')"><input id=text style="{CLIPPED}"><button
          style="width:70%;height:100%" onclick="say('cleared')">Clear</button></div>
        <div><input id=trap style="position:absolute;left:-9999px"><input></div>
        <p>Words <input id=unused type=checkbox hidden></p>""")
    ticks = ["clipped", "bare", "two", "away"]
    assert await said(*(f"check #{name}" for name in ticks), "hover #text", "fill #text Hull") == [*ticks, "over"]
    assert await pilot("get value #text") == "Hull"
    assert "cannot be reached" in await pilot.fails("fill #trap x")
    assert "not visible" in await pilot.fails("click #unused")


async def test_a_button_with_no_box(show, said):
    await show("""<style>.flat {width:0;height:0;padding:0;border:0;white-space:nowrap;position:relative}
          #icon::after {content:"";position:absolute;left:20px;top:0;width:16px;height:16px;background:red}</style>
        <div onclick="say(event.target.closest('button')?.id)">
          <p><button id=flat class=flat>Flat</button><p><button id=icon class=flat></button>
          <p style="height:2000px"><p><button id=words style="display:contents">Words</button></div>""")
    assert await said("click #flat", "click #icon", "click #words") == ["flat", "icon", "words"]


async def test_a_cards_own_layer_takes_the_click_and_a_cover_does_not(pilot, show, said):
    await show("""<style>.card {position:relative;width:300px;padding:9px} .layer, .wide::after {position:absolute;
          inset:0;content:""}</style><div onclick="say(event.target.id)">
        <div class=card><a id=wide class=wide href=#loft>Loft</a> <button>See the loft</button></div>
        <div class=card><button>See the shed</button><a id=link class=layer href=#shed aria-label=Shed></a></div>
        <div class=card><button>See the barn</button><div id=bare class=layer></div></div>
        <div class=card><button>Dimmed</button><div class=layer style="background:#fff8"></div></div>
        <div class=card><button>Loading</button><div class=layer>Wait</div></div>
        <div class=card><button>Busy</button><div class=layer style="cursor:wait"></div></div>
        <div class=card><input><button>Blocked</button><div class=layer></div></div>
        <div class=card><button>Stranger</button></div>
        <div class=card><a class=layer href=#ad style="top:-40px">&nbsp;</a></div></div>""")
    assert 'Clicked link "Loft", through the layer' in await pilot("click {See the loft}")
    assert 'Clicked link "Shed", through the layer' in await pilot("click {See the shed}")
    assert 'Clicked button "See the barn", through the layer' in await pilot("click {See the barn}")
    for name in ("Dimmed", "Loading", "Busy", "Blocked", "Stranger"):
        assert "covered" in await pilot.fails(f"find text {name} click")
    assert await said() == ["wide", "link", "bare"]


async def test_the_right_and_middle_buttons(pilot, show, said, site):
    site.pages["/next"] = "<title>Next</title>"
    await show("""<input value=private onpaste="say('pasted')"><a href=/next>Next</a>
        <p id=file onclick="say('left')" oncontextmenu="say(event.isTrusted)">File</p>""")
    assert "Right-clicked" in await pilot("click #file --button right")
    assert await said("dblclick input", "click input --button middle") == ["true"]
    assert "A new tab opened" in await pilot("click a --button middle")
    assert await pilot("get title") == "Next"


async def test_a_permit_covers_neither_another_button_nor_a_click_through_a_layer(guarded, site):
    page = site.page("""<div style="position:relative;width:200px" onmouseup="fetch('/note', {method: 'POST'})">
        <button>Note</button><div id=layer hidden style="position:absolute;inset:0"></div></div>
        <input type=checkbox onclick="layer.hidden = false">""")
    guarded.host.answer = {"status": "approved", "scope": "session"}
    await guarded(f"open {page}", "click button", "click button", "click button --button right")
    await guarded("check input", "click button")
    assert [question.permits[0].gesture for question in guarded.host.questions] == [
        "",
        "right-click",
        "through a layer",
    ]
