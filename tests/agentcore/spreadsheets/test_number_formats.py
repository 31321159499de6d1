import random
from decimal import Decimal

import pytest

from agentcore.spreadsheets.number_formats import formatted

ACCOUNTING = r'_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_);_(@_)'
PHONE = r"[<=9999999]###\-####;\(###\)\ ###\-####"


@pytest.mark.parametrize(
    ("number", "style", "shown"),
    [
        (1234567890123456789, "General", "1234567890123456789"),
        (-0.1 - 0.2, "General", "-0.3"),
        (2134, "@", "2134"),
        (1.005, "0.00", "1.01"),
        (-0.001, "0.00", "0.00"),
        (0.5, "#.0#", ".5"),
        (0.1234, "+0.0%;-0.0%", "+12.3%"),
        (-1234.5, r"#,##0.00\ [$€-407]", "-1,234.50 €"),
        (-1234.5, ACCOUNTING, "$(1,234.50)"),
        (0, ACCOUNTING, "$-"),
        (5551234, PHONE, "555-1234"),
        (2025551234, PHONE, "(202) 555-1234"),
        (42, '"INV-"0000', "INV-0042"),
        (1250000, '[Blue]0.0,," M"', "1.3 M"),
        (99999, "0.00E+00", "1.00E+05"),
        (0.00012, "##0.0E+0", "120.0E-6"),
        (2.5, "# ?/?", "2 1/2"),
        (0.3, "?/8", "2/8"),
        (3, 'General" kg"', "3 kg"),
        (1234.5, ";;;", ""),
    ],
)
def test_a_number_is_shown_in_its_format(number, style, shown):
    assert formatted(number, style) == shown


def test_any_format_gives_text_and_grouping_changes_no_digit():
    chance = random.Random(16)
    pieces = [*'0#?.,%;/ "\\_*[]@-1', "E+", "General", "[<5]", "[$€-1]"]
    for _ in range(3000):
        number = chance.choice([-1, 1]) * chance.random() * 10 ** chance.choice([-300, -3, 0, 4, 12, 300])
        assert isinstance(formatted(number, "".join(chance.choices(pieces, k=chance.randrange(9)))), str)
        cents = chance.randrange(-(10**12), 10**12)
        assert formatted(cents / 100, "#,##0.00") == f"{Decimal(cents).scaleb(-2):,}"
