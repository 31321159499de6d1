from datetime import UTC, datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest

from dashboard.services.schedules import timing


def utc(text):
    return datetime.fromisoformat(f"2027-{text}").replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("cron", "zone", "after", "expected"),
    [
        ("0 7 * * 1-5", "Europe/Berlin", "03-26 05:00", ["03-26 06:00", "03-29 05:00"]),
        ("30 2 * * *", "Europe/Berlin", "03-27 12:00", ["03-28 01:00", "03-29 00:30"]),  # 02:30 does not exist
        ("0,30 2 * * *", "Europe/Berlin", "03-27 12:00", ["03-28 01:00", "03-29 00:00"]),
        ("30 2 * * *", "Europe/Berlin", "10-30 12:00", ["10-31 00:30", "11-01 01:30"]),  # 02:30 comes twice
        ("30 2 * * *", "Europe/Berlin", "10-31 01:10", ["11-01 01:30"]),  # asked during its second pass
        ("30 * * * *", "Europe/Berlin", "10-31 00:00", ["10-31 00:30", "10-31 01:30", "10-31 02:30"]),
        ("30 * * * *", "Europe/Berlin", "03-28 00:00", ["03-28 00:30", "03-28 01:30"]),
        ("30 1 * * *", "America/New_York", "11-06 12:00", ["11-07 05:30", "11-08 06:30"]),
        ("0 0 * * *", "America/Santiago", "09-04 12:00", ["09-05 04:00", "09-06 03:00"]),  # no midnight
        ("15 2 * * *", "Australia/Lord_Howe", "10-02 00:00", ["10-02 15:30", "10-03 15:15"]),  # half an hour
        ("0 9 L * *", "Asia/Kolkata", "01-31 03:30", ["02-28 03:30", "03-31 03:30"]),
    ],
)
def test_clock_changes_neither_skip_nor_double_a_run(cron, zone, after, expected):
    assert list(islice(timing.times_after(cron, zone, utc(after)), len(expected))) == list(map(utc, expected))


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Africa/Casablanca"])
@pytest.mark.parametrize("cron", ["0 0 * * *", "15 2 * * *", "30 23 * * *"])
def test_a_daily_schedule_runs_once_on_each_day_of_a_year(cron, zone):
    at, days = timing.next_after(cron, zone, utc("01-01 00:00")), []
    for _ in range(365):
        due = timing.due(cron, zone, at, at + timedelta(seconds=2))
        assert (due.run_at, due.missed) == (at, [])
        days.append(at.astimezone(ZoneInfo(zone)).toordinal())
        at = due.next_at
    assert days == list(range(days[0], days[0] + 365))


@pytest.mark.parametrize(
    ("cron", "now", "runs", "missed", "following"),
    [
        ("0 7 * * *", "01-04 07:00:50", "01-04 07:00", [], "01-05 07:00"),
        ("0 7 * * *", "01-04 07:02:00", None, ["01-04 07:00"], "01-05 07:00"),
        ("0 7 * * *", "01-06 07:00:01", "01-06 07:00", ["01-04 07:00", "01-05 07:00"], "01-07 07:00"),
        ("* * * * *", "01-04 07:01:10", "01-04 07:01", ["01-04 07:00"], "01-04 07:02"),
        ("* * * * *", "01-04 07:01:50", None, ["01-04 07:00", "01-04 07:01"], "01-04 07:02"),
    ],
)
def test_only_a_time_that_has_just_passed_is_run(cron, now, runs, missed, following):
    due = timing.due(cron, "UTC", utc("01-04 07:00"), utc(now))
    assert due == timing.Due(runs and utc(runs), list(map(utc, missed)), None, utc(following))


def test_a_long_outage_lists_a_bounded_number_of_misses():
    due = timing.due("* * * * *", "UTC", utc("01-01 00:00"), now := utc("12-01 00:00:05"))
    assert (len(due.missed), due.missed_until, due.run_at) == (timing.MOST_MISSED, now, utc("12-01 00:00"))


@pytest.mark.parametrize(
    ("cron", "words"),
    [
        ("5 * * * *", "Every hour at :05"),
        ("30 18 * * *", "Every day at 18:30"),
        ("0 7 * * 1-5", "Every weekday at 07:00"),
        ("0 7 * * 0", "Every Sunday at 07:00"),
        ("0 7 15 * *", "Every month on day 15 at 07:00"),
        ("0 7 L * *", "Every month on the last day at 07:00"),
        ("5 * * * 1", "At minute 5 of every hour on Monday"),
        ("*/10 * * * *", "Every 10th minute of every hour"),
    ],
)
def test_the_form_gives_back_the_expression_that_it_was_filled_from(cron, words):
    plain = timing.Plain.of(cron)
    assert (plain.as_cron(), str(plain)) == (cron, words)


@pytest.mark.parametrize(
    ("cron", "cause"),
    [
        ("every so often", "five fields"),
        ("* * * * * *", "five fields"),
        ("61 * * * *", "bad minute"),
        ("0 0 31 2 *", "bad day of month"),
        ("0 0 */20 * 1#2", "never comes"),
    ],
)
def test_a_bad_expression_is_refused_with_its_cause(cron, cause):
    with pytest.raises(ValueError, match=cause):
        timing.check_cron(cron)
