import pytest

from agentcore.browser.input.keystrokes import for_platform


@pytest.mark.parametrize(
    ("chord", "on_a_mac"),
    [
        ("Control+a", "Meta+a"),
        ("Control+KeyB", "Meta+KeyB"),
        ("Control+Shift+z", "Shift+Meta+z"),
        ("Control+y", "Shift+Meta+z"),
        ("Control+Shift+End", "Shift+Meta+ArrowDown"),
        ("Control+Backspace", "Alt+Backspace"),
        ("Control+Enter", "Meta+Enter"),
        ("Control++", "Meta++"),
        ("Control", "Meta"),
        ("Control+Space", "Control+Space"),
        ("Control+Alt+a", "Control+Alt+a"),
        ("ControlOrMeta+a", "ControlOrMeta+a"),
        ("Home", "Home"),
    ],
)
def test_control_shortcuts_mean_the_same_on_a_mac(chord, on_a_mac):
    assert for_platform(chord, "darwin") == on_a_mac
    assert for_platform(chord, "linux") == for_platform(chord, "win32") == chord


def test_a_macs_select_all_works_elsewhere():
    assert [for_platform("Meta+a", platform) for platform in ("linux", "darwin")] == ["Control+a", "Meta+a"]
