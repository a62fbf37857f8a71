import pytest

from benchmarks import report
from benchmarks.race import Outcome, Result
from benchmarks.rows import Row


@pytest.mark.parametrize(
    ("row", "seconds", "met"),
    [
        ({"target": 2}, {"glmnet": 9, "adelie": 2.1, "celer": None}, True),
        ({"target": 2}, {"glmnet": 9, "adelie": 1.9}, False),
        ({"target": 2}, {"base": 9}, None),
        ({"target": 2, "floor": "gram"}, {"glmnet": 1, "floor": 0.8}, True),
        ({"floor": "gram"}, {"glmnet": 9, "floor": 0.7}, False),
        ({"target": 2, "max_memory": 0.25}, {"glmnet": 9}, False),
    ],
)
def test_a_target_is_judged_against_the_fastest_peer_or_the_floor(row, seconds, met):
    results = {name: Result(name, time) for name, time in seconds.items()}
    results["shrinkage"] = Result("shrinkage", seconds=1, memory=30)
    assert report.met(Outcome(Row("path", "small", **row), results, input_bytes=100)) is met
