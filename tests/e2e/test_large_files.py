import hashlib
import sys

import pytest

from benchmarks.memory import growth

CONTENT = b"0123456789abcde\n" * (3 * 2**20)


@pytest.mark.skipif(sys.platform != "linux", reason="the peak is read from /proc")
async def test_a_file_of_48_mb_goes_in_and_out_without_being_held_in_memory(server):
    folder = (await server.sandbox()).path + "/filesystem"
    digest = hashlib.sha256()

    async def there_and_back():
        stored = await server.http.post(f"{folder}/upload", files={"file": ("a", CONTENT)})
        assert stored.json() == {"path": "/workspace/a", "size": len(CONTENT)}
        async with server.http.stream("GET", f"{folder}/download?path=a") as stalled:
            async with server.http.stream("GET", f"{folder}/download?path=a") as read:
                async for chunk in read.aiter_raw():
                    digest.update(chunk)
            assert stalled.headers["content-length"] == str(len(CONTENT))

    _, megabytes = await growth(server, there_and_back)
    assert digest.digest() == hashlib.sha256(CONTENT).digest()
    assert megabytes < 40
