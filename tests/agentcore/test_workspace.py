import pytest

from agentcore.errors import ActionError, Blocked, NotUnderstood
from agentcore.workspace import Workspace


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace")


def test_both_spellings_name_one_file(workspace):
    assert workspace.write("a/b.txt", b"text") == "/workspace/a/b.txt"
    assert workspace.existing("/workspace/a/b.txt").read_bytes() == b"text"


@pytest.mark.parametrize("path", ["../a", "/workspace/../a", "/workspace-2/a", "link/a"])
def test_no_path_leads_out(workspace, tmp_path, path):
    workspace.writable("link").symlink_to(tmp_path)
    with pytest.raises(Blocked, match="outside the workspace"):
        workspace.path(path)


@pytest.mark.parametrize("path", ["", "a\0b", "a" * 256, "a/" * 600], ids=["empty", "nul", "long-name", "long-path"])
def test_impossible_paths_are_refused(workspace, path):
    with pytest.raises(NotUnderstood):
        workspace.path(path)


def test_files_and_folders_do_not_replace_each_other(workspace):
    workspace.write("a/b", b"")
    with pytest.raises(ActionError, match="is a folder"):
        workspace.write("a", b"")
    with pytest.raises(ActionError, match="in the way"):
        workspace.write("a/b/c", b"")


def test_a_suggested_name_stays_in_its_folder(workspace):
    assert workspace.spell(workspace.reserve("downloads", "../../a.txt")) == "/workspace/downloads/_.._a.txt"
