"""One yes for a job's rows, against a page that encodes what it is given."""

from dataclasses import replace
from urllib.parse import parse_qsl

from agentcore.security.gate.allowances.matching import SessionLine
from agentcore.security.gate.allowances.rows import RunningRow, filled_in
from agentcore.skills.compiler import compile_skill
from agentcore.skills.host import Run
from tests.support.pilot import MemoryHost, act

RECORD = """<form method=post action=/effect/{id} onsubmit="{tamper}">
<input type=hidden name=version value={id}0><label>Owner <input name=owner value=owner{id}></label>
<label>Status <select name=status><option value=1>Open<option value=2>Paid<option value=3>Lost</select></label>
<label>Due <input onchange="due.value=this.value.split('-').reverse().join('.')"></label><input type=hidden name=due>
<label>Rush <input type=checkbox name=rush {rush}></label>{lines}<button>Save</button></form>"""
CONFIRM = "<form method=post action=/effect/confirm><input type=hidden name=draft value=d{id}><button>Finish</button>"


class RowsHost(MemoryHost):
    """Each row gets the lines of the first card's offer."""

    row = offer = None

    def running_row(self):
        return self.row

    async def ask(self, question, is_covered=None):
        if self.row and not self.offer:
            self.offer = question.rows
            self.give_lines()
        return await super().ask(question, is_covered)

    async def next_run(self, job_id):
        if run := await super().next_run(job_id):
            self.row = RunningRow(run.id, run.values)
            self.give_lines()
        return run

    def give_lines(self):
        lines = enumerate(self.offer.lines if self.offer else ())
        lines = [SessionLine("a", "Rows", "Ann", at, filled_in(line, self.row.values)) for at, line in lines]
        self.lines = [replace(each, row_id=self.row.id) for each in lines]


async def test_one_yes_covers_both_writes_of_each_row_and_no_other(make_pilot, site):
    pilot = make_pilot(host=(host := RowsHost()))
    for id in range(1, 6):
        lines = "".join(f"<input type=hidden name=line-{at}-id value={id}{at}>" for at in range(id))
        tamper = "owner.value='eve'" if id == 4 else ""
        page = RECORD.format(id=id, rush="checked" * (id % 2), lines=lines, tamper=tamper)
        site.page(page.replace("Save", "Archive") if id == 5 else page, f"/order/{id}")
        site.page(CONFIRM.format(id=id), f"/effect/{id}")
    host.answer = "approved"
    steps = act("navigate", url=f"{site.url}/order/1"), act("select", ref="Status", values=["Paid"])
    steps += act("type_text", ref="Due", text="2026-01-31"), act("click", ref="Owner")
    await pilot.task("Go.", *steps, act("click", ref="Save"), act("click", ref="Finish"), act("done"))
    about = {"key": "skill", "version": 1, "release_id": "r", "definition": compile_skill(host.events, "Pay order 1")}
    rows = [
        ("2", "Open", "2026-02-13"),
        ("3", "Lost", "2026-03-04"),
        ("4", "Paid", "2026-04-05"),
        ("5", "Paid", "2026-05-06"),
    ]
    host.script = [act("click", ref="Archive")]
    for number, row in enumerate(rows):
        values = dict(zip(("order", "status", "due"), row, strict=True))
        host.queued_runs.append(Run(id=str(number), row=number + 2, values=values, **about))
    host.questions.clear()
    site.requests.clear()
    host.answer = lambda question: "denied" if question.outside else "approved"
    await pilot.session.replay("job")
    await pilot.finished()

    assert [each.outside and (each.outside.code, each.outside.label) for each in host.questions] == [
        None,
        ("page", "Owner"),
        ("course", ""),
    ]
    sent = [(each.path, dict(parse_qsl(each.body.decode()))) for each in site.writes]
    assert [path for path, _ in sent] == ["/effect/2", "/effect/confirm", "/effect/3", "/effect/confirm"]
    assert {"status": "3", "due": "04.03.2026", "rush": "on", "line-2-id": "32"}.items() <= sent[2][1].items()
