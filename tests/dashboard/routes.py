"""Every route and socket, with what a caller needs for it. test_every_route.py holds the server to this list.

`anyone` needs no sign-in and `see` needs no scope. A body is given where one is read before the caller is judged.
"""

SCREENS = """
    anyone   GET   /sign-in
    anyone   POST  /sign-in
    anyone   GET   /sign-in/{link}
    anyone   GET   /join/{code}
    anyone   POST  /join/{code}
    see      POST  /sign-out
    see      GET   /settings/account
    see      POST  /settings/account
    anyone   GET   /sso/start
    anyone   GET   /sso/callback
    see      GET   /second-factor
    see      POST  /second-factor
    see      GET   /settings/account/confirm
    see      POST  /settings/account/confirm
    see      POST  /settings/account/connect
    see      GET   /settings/account/factors/new
    see      POST  /settings/account/factors/new
    see      POST  /settings/account/factors/0/remove
    see      POST  /settings/account/recovery-codes
    see      GET   /settings/notifications
    see      POST  /settings/notifications/addresses
    see      POST  /settings/notifications/devices
    see      POST  /settings/notifications/a/save
    see      POST  /settings/notifications/a/test
    see      GET   /settings/notifications/a/last
    see      POST  /settings/notifications/a/remove
    anyone   GET   /service-worker.js
    see      GET   /docs
    see      GET   /docs/openapi.json

    see      GET   /
    see      GET   /tiles
    run      POST  /tasks
    run      POST  /demo
    run      POST  /sandboxes
    run      POST  /stop-all
    see      GET   /approvals
    see      GET   /approvals/pending
    approve  POST  /approvals/{approval}                      {"decision": "deny"}
    see      GET   /approvals/{approval}/card
    approve  GET   /approvals/{approval}/allowance
    approve  POST  /approvals/{approval}/allowance/preview
    approve  POST  /approvals/{approval}/allowance/grant
    see      GET   /allowances
    run      GET   /allowances/summary
    see      GET   /allowances/a
    approve  POST  /allowances/a/revoke
    approve  POST  /allowances/a/keep
    approve  POST  /allowances/a/share
    see      GET   /sessions/{session}/demo-offer
    approve  POST  /sessions/{session}/demo-offer/accept
    admin    GET   /settings/two-person
    admin    POST  /settings/two-person/require
    admin    POST  /settings/two-person/a/lift
    approve  POST  /agreements/rule/1
    admin    GET   /audit
    admin    GET   /audit.csv

    see      GET   /sessions/{session}
    run      POST  /sessions/{session}/messages
    run      POST  /sessions/{session}/commands
    run      POST  /sessions/{session}/stop
    approve  POST  /sessions/{session}/allow/1
    see      GET   /sessions/{session}/pictures/a.jpeg
    run      GET   /sessions/{session}/file?path=a.txt
    see      GET   /sessions/{session}/results/1/files/0
    see      GET   /sessions/{session}/results/1/files/0/preview
    see      GET   /sessions/{session}/results/1/files/0/picture
    see      GET   /sessions/{session}/visits
    see      GET   /sessions/{session}/downloads
    run      POST  /sessions/{session}/uploads

    see      GET   /bookmarks
    see      GET   /bookmarks/panel
    see      GET   /bookmarks/star/panel
    see      GET   /bookmarks/deleted
    see      GET   /bookmarks/saved
    run      POST  /bookmarks/saved
    run      POST  /bookmarks/new
    run      POST  /bookmarks/import
    see      GET   /bookmarks/export
    see      GET   /bookmarks/1
    run      POST  /bookmarks/1
    run      POST  /bookmarks/1/move
    run      POST  /bookmarks/1/remove
    run      POST  /bookmarks/1/restore

    see      GET   /history
    see      GET   /sessions/{session}/trace
    see      GET   /sessions/{session}/trace.json
    see      GET   /sessions/{session}/trace.html
    see      GET   /sessions/{session}/trace/1
    see      GET   /sessions/{session}/trace/1/model
    see      GET   /sessions/{session}/approvals.csv
    see      GET   /sessions/{session}/changes.csv
    see      GET   /history/approvals.csv
    run      POST  /sessions/{session}/delete
    admin    GET   /settings/retention
    admin    POST  /settings/retention

    approve  POST  /sessions/{session}/teach
    run      POST  /sessions/{session}/teach/finish
    run      GET   /sessions/{session}/skill
    run      POST  /sessions/{session}/skill
    see      GET   /skills
    see      GET   /skills/look
    run      POST  /skills/look/run
    approve  POST  /skills/look/withdraw
    approve  POST  /skills/look/revoke
    admin    POST  /skills/look/delete
    see      GET   /skills/look/1
    run      GET   /skills/look/1/edit
    run      POST  /skills/look/1/edit
    approve  POST  /skills/look/1/release
    see      GET   /skill-jobs/{job}
    see      GET   /skill-jobs/{job}/results.csv
    see      GET   /skill-jobs/{job}/results.xlsx
    run      POST  /skill-jobs/{job}/include
    run      POST  /skill-jobs/{job}/discard
    run      GET   /skill-jobs/{job}/{run}/correct
    run      POST  /skill-jobs/{job}/{run}/correct
    run      POST  /skill-jobs/{job}/resume
    run      POST  /skill-jobs/{job}/{run}/skip

    see      GET   /schedules
    run      GET   /schedules/new
    run      POST  /schedules/new
    run      GET   /schedules/times
    run      GET   /schedules/params
    see      GET   /schedules/{schedule}
    run      GET   /schedules/{schedule}/edit
    run      POST  /schedules/{schedule}/edit
    run      POST  /schedules/{schedule}/run
    run      POST  /schedules/{schedule}/pause
    run      POST  /schedules/{schedule}/delete

    see      GET   /settings
    admin    POST  /settings/model
    admin    POST  /settings/model/test
    admin    POST  /settings/model/forget
    admin    GET   /settings/prices
    admin    POST  /settings/prices/new
    admin    POST  /settings/prices/remove
    admin    GET   /settings/browser
    admin    POST  /settings/browser/save
    admin    POST  /settings/browser/install
    admin    GET   /settings/browser/progress
    run      GET   /settings/profiles
    run      POST  /settings/profiles/new
    run      POST  /settings/profiles/{profile}/clear
    run      POST  /settings/profiles/{profile}/share
    admin    POST  /settings/profiles/{profile}/limit
    run      POST  /settings/profiles/{profile}/privacy       {"private": "false"}
    run      POST  /settings/profiles/own/privacy             {"private": "false"}
    run      POST  /settings/profiles/{profile}/rename
    run      POST  /settings/profiles/{profile}/delete
    run      GET   /settings/secrets
    approve  POST  /settings/secrets/new
    approve  POST  /settings/secrets/remove
    run      POST  /settings/secrets/1/share
    see      GET   /settings/sites
    approve  GET   /settings/sites/export
    approve  POST  /settings/sites/import
    approve  POST  /settings/known-reads/a/revoke
    see      GET   /settings/rules
    approve  POST  /settings/rules/1/revoke
    admin    GET   /settings/people
    admin    POST  /settings/people/invite
    admin    POST  /settings/people/limit
    admin    POST  /settings/people/0/role
    admin    POST  /settings/people/0/link
    admin    POST  /settings/people/0/remove
    admin    POST  /settings/people/0/reset-factor
    admin    POST  /settings/people/0/restore
    admin    GET   /settings/sign-in
    admin    POST  /settings/sign-in/provider
    admin    POST  /settings/sign-in/provider/remove
    admin    POST  /settings/sign-in/require-sso
    admin    POST  /settings/sign-in/require-factor
    admin    POST  /settings/invitations/0/withdraw
    admin    GET   /settings/tokens
    admin    POST  /settings/tokens/new
    admin    POST  /settings/tokens/0/limit
    admin    POST  /settings/tokens/0/revoke
    admin    GET   /settings/workers
    admin    GET   /settings/webhook
    admin    GET   /settings/webhook/deliveries
    admin    POST  /settings/webhook/save
    admin    POST  /settings/webhook/test
    admin    POST  /settings/webhook/remove
"""

API = """
    anyone   GET     /health
    see      GET     /browser/mode
    oversee  GET     /metrics
    see      GET     /v1/openapi.json
    see      POST    /mcp                                         {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}

    run      POST    /v1/chat                                     {"session_id": "{session}", "message": "Go"}
    see      GET     /v1/chat/{session}
    run      DELETE  /v1/chat/{session}
    see      GET     /v1/sessions/{session}/trace
    see      GET     /v1/sessions/{session}/results/1/files/0
    see      GET     /v1/approvals
    approve  POST    /v1/approvals/{approval}                     {"decision": "deny"}
    approve  GET     /v1/known-reads
    approve  POST    /v1/known-reads                              {"items": []}
    approve  DELETE  /v1/known-reads/a
    approve  POST    /v1/agreements/rule/1
    admin    GET     /v1/requirements
    admin    POST    /v1/requirements                             {"site": "bank.example"}
    admin    DELETE  /v1/requirements/a
    see      GET     /v1/allowances
    approve  POST    /v1/allowances   {"lines": [{"method": "POST", "url": "https://a.example/", "max_count": 1}]}
    see      GET     /v1/allowances/a
    approve  PATCH   /v1/allowances/a                             {"shared_with": []}
    approve  DELETE  /v1/allowances/a
    see      GET     /v1/secrets
    keep     POST    /v1/secrets                                  {"name": "a", "value": "abcd", "sites": ["a.example"]}
    keep     DELETE  /v1/secrets/a
    manage   GET     /v1/profiles
    manage   POST    /v1/profiles/{profile}/clear
    manage   PATCH   /v1/profiles/{profile}                       {"name": "a"}
    manage   DELETE  /v1/profiles/{profile}

    run      POST    /exec                                        {"cmd": "get url"}
    run      POST    /exec_batch                                  {"commands": ["get url"]}
    run      POST    /v1/sandboxes                                {}
    run      DELETE  /v1/sandboxes/{session}
    run      POST    /v1/sandboxes/{session}/browser/exec         {"cmd": "get url"}
    run      POST    /v1/sandboxes/{session}/browser/exec_batch   {"commands": ["get url"]}
    see      GET     /v1/sandboxes/{session}/browser/traces/a
    see      GET     /v1/sandboxes/{session}/history
    run      PUT     /v1/sandboxes/{session}/filesystem/files     {"path": "a.txt", "content": ""}
    run      POST    /v1/sandboxes/{session}/filesystem/upload    a file
    run      GET     /v1/sandboxes/{session}/filesystem/download?path=a.txt

    see      GET     /v1/sessions
    see      GET     /v1/sessions/{session}/changes
    see      GET     /v1/sessions/{session}/report
    run      DELETE  /v1/sessions/{session}
    see      GET     /v1/skills
    run      POST    /v1/skills        {"key": "other", "definition": {"steps": [{"action": {"tool": "go_back"}}]}}
    see      GET     /v1/skills/look
    admin    DELETE  /v1/skills/look
    see      GET     /v1/skills/look/versions/1
    approve  POST    /v1/skills/look/releases                     {"version": 1}
    approve  POST    /v1/skills/look/rollback
    run      POST    /v1/sandboxes/{session}/browser/skills/look/run  {}
    run      POST    /v1/sandboxes/{session}/browser/skills/look/rows {"file": {"name": "a.csv", "content": "dG8KYQo="}}
    see      GET     /v1/skill-jobs/{job}
    see      GET     /v1/skill-jobs/{job}/results.csv
    see      GET     /v1/skill-jobs/{job}/results.xlsx
    run      POST    /v1/skill-jobs/{job}/resume
    run      POST    /v1/skill-jobs/{job}/runs/{run}              {"decision": "skip"}

    see      GET     /v1/schedules
    run      POST    /v1/schedules                                {"cron": "0 7 * * *", "message": "Go"}
    see      GET     /v1/schedules/{schedule}
    run      PATCH   /v1/schedules/{schedule}                     {"paused": true}
    run      DELETE  /v1/schedules/{schedule}
    run      POST    /v1/schedules/{schedule}/run
    see      GET     /v1/schedules/{schedule}/runs
"""

SOCKETS = """
    oversee  OPEN  /ws/attention
    see      OPEN  /ws/agent
    run      SEND  /ws/agent                        {"type": "task", "text": "Go"}
    see      OPEN  /ws/agent?session_id={session}
    run      SEND  /ws/agent?session_id={session}   {"type": "message", "text": "Go"}
    run      SEND  /ws/agent?session_id={session}   {"type": "stop"}
    see      OPEN  /ws/sessions/{session}/view
    see      OPEN  /ws/sessions/{session}/view?tile=1
    control  SEND  /ws/sessions/{session}/view      {"type": "control", "take": true}
    control  SEND  /ws/sessions/{session}/view      {"type": "dialog", "id": 1, "accept": true}
"""

# More ways to name something private, with the status that an outsider gets. test_private_routes.py tries these, and
# all the routes above.
PRIVATE_SCREENS = """
    200  GET   /allowances?session={session}
    200  GET   /allowances/{open_allowance}?from={session}
    200  GET   /allowances/summary?allowance={allowance}
    404  GET   /allowances/{allowance}
    404  GET   /allowances/{kept}
    404  POST  /allowances/{allowance}/revoke
    404  POST  /settings/known-reads/{read}/revoke
    404  GET   /schedules/new?session={session}
    200  GET   /schedules/{open_schedule}
    404  GET   /skill-jobs/{checked}
    404  POST  /skill-jobs/{checked}/discard
    404  GET   /skills/look/2
    404  GET   /skills/look/2/edit
    404  POST  /skills/look/2/release
    403  POST  /settings/profiles/{profile}/share
    403  POST  /settings/profiles/{profile}/privacy   {"private": "false"}
"""

PRIVATE_API = """
    200  GET   /v1/sessions?q=xyzzy
    200  GET   /v1/approvals?session_id={session}
    404  GET   /v1/allowances/{allowance}
    200  GET   /v1/schedules/{open_schedule}/runs
    404  GET   /v1/skills/look/versions/2
    404  GET   /v1/skills/look/versions/2.0
    404  POST  /v1/skills/look/releases   {"version": 2}
    404  POST  /v1/skills                 {"key": "copy", "session_id": "{session}"}
    404  POST  /v1/skills                 {"key": "copy", "execution_id": "{execution}"}
    404  POST  /v1/chat                   {"session_id": "{session}", "policy": "strict"}
    201  POST  /v1/skills                 {"key": "look", "definition": {"steps": [{"action": {"tool": "go_back"}}]}}
"""
