"""All these tests share one cluster, so each module puts itself in the xdist group "cluster"."""

import pytest

from tests.support.cluster import Cluster


@pytest.fixture(scope="package")
async def shared_cluster(tmp_path_factory, model):
    settings = {"MAX_SESSIONS": "2", "WORKER_TIMEOUT_SECONDS": "6", "DRAIN_SECONDS": "30"}
    env = {f"BROWSER_AGENT_{name}": value for name, value in settings.items()}
    async with Cluster(tmp_path_factory.mktemp("cluster"), model, **env) as cluster:
        yield cluster


@pytest.fixture
async def cluster(shared_cluster):
    """Whole and empty, whatever the test before has done to it. A traceback in any log fails the test."""
    cluster = shared_cluster
    await cluster.mend()
    for (session_id,) in cluster.postgres.query("SELECT session_id FROM dashboard_placement ORDER BY id DESC"):
        await cluster.servers[0].call("DELETE", f"/v1/chat/{session_id}")
    known = {each: each.log.read_text() for each in cluster.processes}
    yield cluster
    for each, before in known.items():
        assert "Traceback" not in (news := each.log.read_text().removeprefix(before)), news
