from datetime import datetime, timedelta

from promotion.history import retained
from search_core.settings import History


def test_a_flood_of_promotions_leaves_the_last_hours_and_days():
    kept = []
    for minute in range(0, 10 * 24 * 60, 5):
        version = f"{datetime(2030, 1, 1) + timedelta(minutes=minute):%Y%m%d-%H%M%S}-0000"
        kept = retained([version, *kept], History())
    assert [version[6:13] for version in kept] == [
        *("10-2355", "10-2350", "10-2345"),
        *("10-2255", "10-2155"),
        *(f"{day:02}-2355" for day in range(9, 3, -1)),
    ]


def test_the_last_catalogue_before_a_quiet_month_stays():
    flood = [f"20300301-12{minute:02}00-0000" for minute in range(59, -1, -1)]
    assert retained([*flood, "20300101-000000-0000"], History())[-1] == "20300101-000000-0000"
