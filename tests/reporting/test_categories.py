import pandas as pd
import pytest

from ray_ser.reporting.categories import category_columns

PEOPLE = ["Ann Lee", "Bo Diaz", "Cy Okafor"]
PHONES = ["+1 415 555 0101", "(415) 555-0102", "4155550103"]


@pytest.mark.parametrize("repeats", [1, 40])
def test_what_names_a_call_or_a_caller_is_never_a_category(repeats):
    columns = {
        "call_id": ["a", "b", "c"],
        "CallSid": ["CA93f0012", "CA11d8821", "CA5e77310"],
        "customer_name": PEOPLE,
        "customer": ["acme", "zenith", "orbit"],
        "who": PEOPLE,
        "phone": PHONES,
        "agent_phone": PHONES,
        "line": PHONES,
        "ended": ["2026-03-01 09:30", "2026-03-01 09:40", "2026-03-02 10:00"],
        "reply": ["a@example.com", "b@example.com", "c@example.com"],
        "amount": ["12.50", "3.10", "99.00"],
        "empty": [None] * 3,
        "site": ["Cork", "Leeds", "Cork"],
        "queue_name": ["billing", "cards", "loans"],
        "customer_tier": ["gold", "basic", "basic"],
        "agent_name": PEOPLE,
    }
    frame = pd.concat([pd.DataFrame(columns)] * repeats)
    assert category_columns(frame) == ["agent_name", "queue_name", "site", "customer_tier"]


def test_a_column_of_any_other_name_must_repeat_a_few_values():
    frame = pd.DataFrame({"abteilung": ["nord", "süd"] * 10, "memo": list("abcdefghij") * 2})
    assert category_columns(frame) == ["abteilung"]
    assert category_columns(frame.head(4)) == []
