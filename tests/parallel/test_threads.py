import time

import pytest

from drivecap.parallel.threads import ahead
from drivecap.parallel.work import attempt


def test_results_keep_their_order_and_few_items_are_taken_early():
    taken = []

    def work(number):
        time.sleep(0.01 * (number % 3 == 0))
        return -number

    for number, result in ahead(work, (taken.append(each) or each for each in range(20)), threads=3, depth=4):
        assert result == -number and len(taken) == min(number + 5, 20)


def test_work_that_the_programs_end_cuts_short_is_no_failure_of_its_item(monkeypatch):
    monkeypatch.setattr("concurrent.futures.thread._shutdown", True)
    with pytest.raises(SystemExit):
        attempt(lambda items: list(ahead(abs, items)), [1])


def test_an_error_reaches_the_caller_after_the_results_before_it():
    results = ahead(lambda number: 1 / number, [1, 0, 2], depth=2)
    assert next(results) == (1, 1)
    with pytest.raises(ZeroDivisionError):
        next(results)
