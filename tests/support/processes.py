"""The processes that descend from one that a test started."""

import contextlib
import os
import signal
import subprocess


def _living():
    rows = subprocess.run(["ps", "-axww", "-o", "pid=,ppid=,stat=,args="], capture_output=True, text=True, check=True)
    split = (row.split(None, 3) for row in rows.stdout.splitlines())
    return [(int(pid), int(parent), "".join(command)) for pid, parent, status, *command in split if "Z" not in status]


def family(process_id):
    """Each with its command line."""
    living = _living()
    found = [(pid, command) for pid, _, command in living if pid == process_id]
    for ancestor, _ in found:
        found += [(pid, command) for pid, parent, command in living if parent == ancestor]
    return dict(found)


def any_alive(process_ids):
    return not set(process_ids).isdisjoint(pid for pid, _, _ in _living())


def kill(process_ids):
    for process_id in process_ids:
        with contextlib.suppress(ProcessLookupError):  # such as the renderer of the page before, which was closing
            os.kill(process_id, signal.SIGKILL)


def renderers(process_id):
    return [pid for pid, command in family(process_id).items() if "--type=renderer" in command]


def browser(process_id):
    """Chromium's main process, which is the parent of its other ones."""
    mains = [pid for pid, line in family(process_id).items() if "--remote-debugging" in line and "--type=" not in line]
    return mains[-1]
