"""`pilothouse worker`: runs a cluster's sessions until it is told to drain."""

import asyncio
import fcntl
import os
import shutil
import signal
from pathlib import Path

import uvloop

from dashboard.cli import process
from dashboard.config import load_config, refuse


def _scratch_folder(name: str) -> Path:
    """Make and lock this worker's folder for workspace copies. Delete the unlocked ones, whose workers are dead."""
    (parent := load_config().folder / "mirrors").mkdir(exist_ok=True)
    fcntl.flock(one_at_a_time := os.open(parent, os.O_RDONLY), fcntl.LOCK_EX)
    (own := parent / name).mkdir()
    fcntl.flock(os.open(own, os.O_RDONLY), fcntl.LOCK_EX)
    for other in parent.iterdir():
        descriptor = os.open(other, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(other, ignore_errors=True)
        except BlockingIOError:
            pass
        finally:
            os.close(descriptor)
    os.close(one_at_a_time)
    return own


async def _run() -> None:
    from dashboard.services.queue import nodes
    from dashboard.worker.cluster_worker import ClusterWorker

    worker = ClusterWorker(_scratch_folder(nodes.OWN_NAME))
    process.tune()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, worker.ask_to_leave)
    await worker.join()
    room = load_config().max_sessions
    print(f"Pilothouse is working as {nodes.OWN_NAME}, with room for {room} sessions.", flush=True)
    await worker.stay()


def work() -> None:
    process.name_lost_settings()
    if not load_config().clustered:
        refuse("DATABASE_URL", "a worker needs it and REDIS_URL. Without them, `pilothouse serve` runs the sessions.")
    process.check_neighbours()
    process.prepare_database()
    process.check_storage()
    uvloop.run(_run())
