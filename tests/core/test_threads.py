from contextlib import closing

import pytest

from kinevox.core.threads import Prefetcher, ahead, spread


def failing_after(count):
    yield from range(count)
    raise ValueError("no more")


def test_spread_keeps_the_order_also_when_nested():
    table = spread(lambda row: spread(lambda column: row * column, range(5)), range(7))
    assert table == [[row * column for column in range(5)] for row in range(7)]


def test_spread_raises_what_its_work_or_its_items_raise():
    with pytest.raises(ZeroDivisionError):
        spread(lambda number: 1 / (number - 20), range(40))
    with pytest.raises(ValueError, match="no more"):
        spread(str, failing_after(9))


@pytest.mark.parametrize("tasks", range(5))
def test_prefetched_items_come_once_each_and_in_order(tasks):
    coming, taken = Prefetcher(iter(range(30))), []
    for item in coming:
        coming.before_spreading(tasks + item % 2)
        taken.append(item)
    assert taken == list(range(30))


def test_an_error_while_reading_ahead_reaches_the_reader():
    coming = Prefetcher(failing_after(4))
    with pytest.raises(ValueError, match="no more"):
        for _ in coming:
            coming.before_spreading(1)
    with pytest.raises(ValueError, match="no more"):
        list(ahead(failing_after(4), 2))


def test_a_reader_that_leaves_stops_the_reading():
    items = iter(range(1000))
    with closing(ahead(items, 3)) as early:
        assert next(early) == 0
    assert next(items) <= 4
