"""Tells the gate what a skill's steps do with a row's values, so that one yes can cover the rows of a file."""

from collections.abc import Mapping

from agentcore.actions.registry import REGISTRY
from agentcore.security.gate.allowances.rows import slot
from agentcore.security.gate.allowances.trail import RowStep, Trail
from agentcore.skills.definition import ENTERING, SLOT, SkillStep, fill
from agentcore.skills.host import Run
from agentcore.skills.sending import is_routine, recorded_writes


def trail_for(run: Run, takeovers: int) -> Trail:
    definition = run.definition
    writes = [(at, rule) for at in range(len(definition.steps)) for rule in recorded_writes(definition, at)]
    trail = Trail(run.id, run.values, [(at, rule) for at, rule in writes if not is_routine(rule)], takeovers)
    if run.progress.done:  # what led to its page was not followed
        trail.lose()
    return trail


def row_step(step: SkillStep, index: int, run: Run, values: Mapping[str, str], *, signs_in: bool) -> RowStep:
    """`values` are the row's and the earlier outputs. Those of a sign-in lead to no record."""
    action, columns = REGISTRY[step.tool], frozenset(() if signs_in else run.values)
    given = step.action.get(action.parameters[-1]) if step.tool in ENTERING and action.parameters else None
    texts = [] if given is None else list(map(str, given)) if isinstance(given, list) else [str(given)]
    aims = step.model_dump_json(include={"targets": {"__all__": {"name", "key", "marks", "sections"}}})
    aims += str({name: value for name, value in step.action.items() if name not in action.parameters})
    return RowStep(
        index=index,
        text=SLOT.sub(lambda found: slot(found[1]), ", ".join(texts)),
        values=None if given is None else tuple(fill(text, values) for text in texts),
        is_whole=action.sets_value,
        enters=columns.intersection(SLOT.findall(" ".join(texts))),
        chooses_by=columns.intersection(SLOT.findall(aims)),
    )
