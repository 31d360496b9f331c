from ray_ser.batch import id_set
from ray_ser.inputs.recording import recording_id


def test_it_holds_what_was_added_and_nothing_else(monkeypatch):
    monkeypatch.setattr(id_set, "_RECENT", 7)
    # NumPy drops the zero bytes at a string's end.
    odd = ["0" * 32, "ab" + "0" * 30, "ab" + "0" * 29 + "1", "f" * 32, "00ab" + "0" * 28, "ac" + "0" * 30]
    ids, held = [*odd, *map(recording_id, map(str, range(100)))], id_set.IdSet()
    for id_ in ids[1::2]:
        held.add(id_)
    assert [id_ for id_ in ids if id_ in held] == ids[1::2]
