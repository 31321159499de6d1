"""The database's tables, in one module for each subject."""

from dashboard.models.allowances import Allowance
from dashboard.models.approvals import Approval
from dashboard.models.bookmarks import Bookmark
from dashboard.models.browsers import BrowserSettings
from dashboard.models.cluster import LastAddress, Node, Placement, Routing, StoredFile, WorkspaceFile
from dashboard.models.permits import KnownRead, Permit, Rule
from dashboard.models.prices import Price
from dashboard.models.schedules import Schedule, ScheduleRun
from dashboard.models.sessions import Event, Execution, FileClaim, Instruction, OpenCall, Retention, Session, Step, Term
from dashboard.models.sign_in import CookieGeneration, Factor, Identity, RecoveryCode, SignInSettings
from dashboard.models.skills import Release, Skill, SkillJob, SkillRun, SkillVersion
from dashboard.models.team import (
    AuditEntry,
    AuditHead,
    Channel,
    Delivery,
    Guest,
    Invitation,
    PushKey,
    RoleCeiling,
    SignInAttempt,
    Token,
    Webhook,
)
from dashboard.models.two_person import Author, Requirement
from dashboard.models.vault import LoginLink, ModelRecheck, ModelSettings, Owned, Profile, Secret
from dashboard.models.visits import Download, Visit
