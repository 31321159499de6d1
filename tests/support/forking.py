"""Runs `pilothouse` in a fork of a process that has its libraries loaded. Importing them is most of a start."""

import multiprocessing
import os
import sys
import time

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.support.preloaded"])


def _run(arguments, env, cwd, log):
    os.setsid()
    os.chdir(cwd)
    with log.open("a") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    sys.argv = ["pilothouse", *arguments]
    sys.dont_write_bytecode = False
    import tests.support.preloaded  # noqa: F401  # the fork server says nothing if it could not import this
    from dashboard.cli.main import main

    main()


class Forked:
    """Has as much of `subprocess.Popen` as the tests use."""

    def __init__(self, arguments, env, cwd, log):
        log.write_text("")
        self._process = _CONTEXT.Process(target=_run, args=(arguments, env, cwd, log), daemon=True)
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    returncode = property(poll)

    def send_signal(self, how):
        if self.poll() is None:
            os.kill(self.pid, how)
