import pytest

import crowdframe as cf

pytestmark = pytest.mark.filterwarnings("error")

FIRST = '{"worker": "a", "example": 3.10, "label": 1}'
SECOND = '{"label": 1.0, "example": "007", "worker": "b"}'


@pytest.mark.parametrize(
    "content",
    [
        f"{FIRST}\n{SECOND}\n",
        f"// today\r\n{FIRST},\r\n\r\n{SECOND}".encode("utf-16"),
        f"[{FIRST},\n {SECOND},]",
        f'{{"count": 2, "data": [{FIRST}, {SECOND}]}}',
        '{"worker": ["a", "b"], "example": ["3.10", "007"], "label": [1, 1]}',
        '{"worker": {"0":"a", "1":"b"}, "item": {"1":"007", "0":3.10}, "label": {"0":1, "1":1}}',
        '[["worker", "example", "label"], ["a", 3.10, 1], ["b", "007", 1]]',
        f"{FIRST}\n{SECOND}".replace('"a"', '{"id": "a"}').replace('"b"', '{"id": "b"}'),
        f"{FIRST}\n{SECOND}".replace("1.0", "[1]"),
        f"{FIRST}\n{SECOND}".replace('"label": 1.0', '"Label": 1.0'),
    ],
)
@pytest.mark.parametrize("name", ["labels.jsonl", "labels"])
def test_each_shape_gives_the_same_rows(saved, content, name):
    assert cf.read_labels(saved(content, name)).rows() == [("a", "3.10", 1), ("b", "007", 1)]


def test_booleans_nulls_and_large_ids(saved):
    lines = [
        f'{{"worker": {2**53 + i}, "example": 1{label}}}'
        for i, label in enumerate([', "label": true', ', "label": null', ', "label": NaN', ""])
    ]
    labels = cf.read_labels(saved("\n".join(lines), "a.jsonl"))
    assert labels.rows() == [(2**53 + i, 1, True if i == 0 else None) for i in range(4)]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (SECOND[:-5], "line 3, is not valid JSON"),
        ("17", "line 3, is '17', not an object"),
        ('{"example": 1, "label": 1}', "line 3, has no worker"),
        (SECOND.replace("1.0", "[1, 2]"), "line 3, has several labels"),
        (SECOND.replace("1.0", '1, "label": 2'), "line 3.*'label' twice"),
        (SECOND.replace("1.0", '{"name": "cat"}'), "line 3, has an object"),
        (SECOND.replace("1.0", '[{"start": 1}]'), "line 3, has an object"),
        (SECOND.replace("007", "\\ud800"), "surrogate"),
    ],
)
def test_a_bad_record_is_named(saved, second, message):
    with pytest.raises(cf.InputError, match=message):
        cf.read_labels(saved(f"{FIRST}\n\n{second}\n{FIRST}\n", "a.jsonl"))
