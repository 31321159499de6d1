"""Parses the command line. Each command imports what it needs, so that `exec` starts quickly."""

import argparse
import os
import sys
from importlib.metadata import version

from agentcore.policies import POLICIES


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="pilothouse", description="Give work to browser agents, and supervise them.")
    parser.add_argument("--version", action="version", version=version("pilothouse"))
    commands = parser.add_subparsers(dest="command", required=True)
    serve = commands.add_parser("serve", help="serve the dashboard and the API")
    serve.add_argument("--host", help="the address to listen on (default: 127.0.0.1)")
    serve.add_argument("--port", type=int, help="the port to listen on (default: 8100)")
    serve.add_argument("--no-open", action="store_true", help="do not open the dashboard in a browser")
    commands.add_parser("worker", help="run sessions for a cluster")
    link = commands.add_parser("login-link", help="print a one-time sign-in link")
    link.add_argument("user", nargs="?", help="whom it signs in (default: the first admin)")
    check = commands.add_parser("doctor", help="check the settings, the database, the files, the browser and the model")
    check.add_argument("--audit-head", default="", metavar="HEAD", help="one that it printed earlier, to look for")
    client = argparse.ArgumentParser(add_help=False)
    client.add_argument("--url", help="the server's address (default: the one that uses this data folder)")
    tasks = commands.add_parser("run", parents=[client], help="give tasks to a running server")
    tasks.add_argument("task", nargs="?", help="without one, you get a prompt")
    tasks.add_argument("--policy", choices=POLICIES, help="(default: guarded)")
    tasks.add_argument("--profile", default="", help="a named login state (default: the token's own)")
    run = commands.add_parser("exec", parents=[client], help="run a browser command on a running server")
    run.add_argument("--sandbox", help="the session's id (default: the token's own sandbox)")
    run.add_argument("--timeout", type=float, default=30, help="seconds (default: 30)")
    run.add_argument("words", nargs=argparse.REMAINDER, metavar="command", help='such as "open example.com"')
    relay = commands.add_parser("mcp", parents=[client], help="be an MCP server on stdio, for a running server")
    relay.add_argument("--session", help="a name that gives this client a browser of its own")
    relay.add_argument("--policy", choices=POLICIES, help="(default: guarded)")
    relay.add_argument("--profile", help="a named login state (default: the browser's own)")
    relay.add_argument("--write-origin", help="an origin that may be written to without asking")
    relay.add_argument("--wait", help="seconds before a call is answered as not finished (default and most: 42)")
    return parser


def main() -> None:
    parser = _parser()
    arguments, leading_flags = parser.parse_known_args()
    if leading_flags and arguments.command != "exec":
        parser.error(f"unrecognized arguments: {' '.join(leading_flags)}")
    if arguments.command == "exec" and arguments.words[1:] and " " in arguments.words[0]:  # flags after a quoted one
        quoted, *flags = arguments.words
        arguments = parser.parse_args([*sys.argv[1 : -len(arguments.words)], *flags, quoted])
    os.environ["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
    if arguments.command == "exec":
        from dashboard.cli.client import Client, run_command

        words = [*leading_flags, *arguments.words]
        sys.exit(run_command(Client(arguments.url), words, arguments.sandbox, arguments.timeout))
    elif arguments.command == "run":
        from dashboard.cli.client import Client
        from dashboard.cli.run import run_tasks

        options = {name: value for name in ("policy", "profile") if (value := getattr(arguments, name))}
        sys.exit(run_tasks(Client(arguments.url), arguments.task, options))
    elif arguments.command == "mcp":
        from dashboard.cli.client import Client
        from dashboard.cli.mcp import relay_stdio

        names = ("session", "policy", "profile", "write_origin", "wait")
        relay_stdio(Client(arguments.url), {name: value for name in names if (value := getattr(arguments, name))})
    elif arguments.command == "doctor":
        from dashboard.cli.doctor import doctor

        sys.exit(doctor(arguments.audit_head))
    elif arguments.command == "worker":
        from dashboard.cli.worker import work

        work()
    elif arguments.command == "login-link":
        from dashboard.cli.serve import print_login_link

        print_login_link(arguments.user)
    else:
        for name in ("host", "port"):
            if (value := getattr(arguments, name)) is not None:
                os.environ[f"BROWSER_AGENT_{name.upper()}"] = str(value)
        from dashboard.cli.serve import serve

        serve(open_browser=not arguments.no_open)
