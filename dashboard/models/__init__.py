from dashboard.models import cluster, skills, team  # noqa: F401
from dashboard.models.approvals import Approval, Rule
from dashboard.models.bookmarks import Bookmark
from dashboard.models.browsers import BrowserSettings
from dashboard.models.prices import Price
from dashboard.models.sessions import Event, Execution, Instruction, Session, Step
from dashboard.models.trail import Download, Visit
from dashboard.models.vault import LoginLink, ModelSettings, Profile, Secret

__all__ = [
    "Approval",
    "Bookmark",
    "BrowserSettings",
    "Download",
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
    "Visit",
]
