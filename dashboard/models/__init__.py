from dashboard.models import bookmarks, cluster, skills, team  # noqa: F401
from dashboard.models.approvals import Approval, Rule
from dashboard.models.prices import Price
from dashboard.models.sessions import Event, Execution, Instruction, Session, Step
from dashboard.models.vault import LoginLink, ModelSettings, Profile, Secret

__all__ = [
    "Approval",
    "Event",
    "Execution",
    "Instruction",
    "LoginLink",
    "ModelSettings",
    "Price",
    "Profile",
    "Rule",
    "Secret",
    "Session",
    "Step",
]
