import numpy as np
import pytest

from piphen_ros.language.encoder import SentenceEncoder

NAMES = ["a book", "a cup", "a hammer"]


def test_what_texts_are_compared_with_is_encoded_once_for_all_processes(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    first = SentenceEncoder().similarities("my secret novel", NAMES)
    assert first.argmax() == 0
    (shelf,) = tmp_path.glob("piphen/*/*")
    assert b"secret" not in shelf.read_bytes()

    later, encoded = SentenceEncoder(), []
    vector = later.vector
    monkeypatch.setattr(later, "vector", lambda text: encoded.append(text) or vector(text))
    assert np.array_equal(later.similarities("my secret novel", NAMES), first)
    assert encoded == ["my secret novel"]


@pytest.mark.parametrize("fault", ["damaged", "unwritable"])
def test_a_faulty_cache_changes_no_answer(fault, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    first = SentenceEncoder().similarities("a mug", NAMES)
    (shelf,) = tmp_path.glob("piphen/*/*")
    shelf.write_bytes(shelf.read_bytes()[:100])
    if fault == "unwritable":
        monkeypatch.setenv("XDG_CACHE_HOME", str(shelf))
    assert np.array_equal(SentenceEncoder().similarities("a mug", NAMES), first)
