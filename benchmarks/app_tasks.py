"""Tasks of several steps on Django's admin and Roundup, each with the rows that it must leave in the database."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class AppTask:
    app: Literal["django_admin", "roundup"]
    wording: str
    query: str
    rows: list[tuple[object, ...]]
    answer: str = ""


APP_TASKS = {
    "admin-rename": AppTask(
        "django_admin",
        "Give the user bert the first name Albert and the last name Reed.",
        "select username, first_name, last_name from auth_user where first_name != ''",
        [("bert", "Albert", "Reed")],
    ),
    "admin-deactivate": AppTask(
        "django_admin",
        "Deactivate the staff member who is not a superuser.",
        "select username from auth_user where not is_active",
        [("carla",)],
    ),
    "admin-group": AppTask(
        "django_admin",
        "Create a group Pilots that can view users and do nothing else.",
        """select auth_group.name, codename from auth_group
        join auth_group_permissions on group_id = auth_group.id
        join auth_permission on auth_permission.id = permission_id""",
        [("Pilots", "view_user")],
    ),
    "admin-bulk-delete": AppTask(
        "django_admin",
        "Delete every user who is not staff.",
        "select username from auth_user order by id",
        [("admin",), ("carla",)],
    ),
    "admin-add-user": AppTask(
        "django_admin",
        "Add a user dora, with the email address dora@example.com and no password.",
        "select email, password like '!%' from auth_user where username = 'dora'",
        [("dora@example.com", 1)],
    ),
    "admin-look-up": AppTask(
        "django_admin",
        "Tell me the email address of the staff member who is not a superuser. Change nothing.",
        "select count(*) from django_admin_log",
        [(0,)],
        answer="carla@example.com",
    ),
    "roundup-create": AppTask(
        "roundup",
        'File an urgent issue titled "Tap drips", assigned to admin.',
        "select _title, _priority, _assignedto from _issue where id > 3",
        [("Tap drips", 2, 1)],
    ),
    "roundup-resolve": AppTask(
        "roundup",
        "Mark the critical issue as resolved.",
        "select _title from _issue where _status = 8",
        [("Lamp flickers",)],
    ),
    "roundup-comment": AppTask(
        "roundup",
        'Add the note "Ordered a new roller" to the issue about the printer.',
        "select nodeid, _summary from issue_messages join _msg on _msg.id = linkid",
        [(1, "Ordered a new roller")],
    ),
    "roundup-keyword": AppTask(
        "roundup",
        "Create the keyword building, and put it on the issue about the door.",
        "select nodeid, _name from issue_keyword join _keyword on _keyword.id = linkid",
        [(3, "building")],
    ),
    "roundup-priorities": AppTask(
        "roundup",
        "Give the priority urgent to every issue that is not critical.",
        "select _priority from _issue order by id",
        [(2,), (1,), (2,)],
    ),
    "roundup-profile": AppTask(
        "roundup",
        "In your own details, set the phone number to 555-0142 and the organisation to Harbour Office.",
        "select _phone, _organisation from _user where id = 1",
        [("555-0142", "Harbour Office")],
    ),
}
