"""A throwaway Roundup tracker. Prints its port, then serves. Usage: roundup_tracker.py FOLDER"""

import contextlib
import sys
from pathlib import Path
from wsgiref.simple_server import WSGIServer, make_server

from roundup import instance
from roundup.admin import AdminTool
from roundup.cgi.wsgi_handler import RequestDispatcher


def administer(*arguments):
    sys.argv = ["roundup-admin", *arguments]
    with contextlib.redirect_stdout(sys.stderr):
        assert not AdminTool().main()


def main(home):
    WSGIServer.request_queue_size = 64
    server = make_server("127.0.0.1", 0, None)
    options = {
        "tracker_web": f"http://127.0.0.1:{server.server_port}/",
        "mail_domain": "example.com",
        "mail_host": "localhost",
        "mail_debug": Path(home, "mail.log"),  # mail goes to this file and is never sent
        "password_pbkdf2_default_rounds": 1000,
    }
    administer("-i", home, "install", "classic", "sqlite", ",".join(f"{key}={value}" for key, value in options.items()))
    administer("-i", home, "initialise", "harbour-lights-7")
    database = instance.open(home).open("admin")
    for title, priority in (("Printer jams", "3"), ("Lamp flickers", "1"), ("Door squeaks", "5")):
        database.issue.create(title=title, priority=priority)
    database.commit()
    database.close()
    server.set_app(RequestDispatcher(home))
    print(server.server_port, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main(sys.argv[1])
