"""Files are replaced whole or not at all."""

import os

import pytest

from autodiff.files import write_atomically


def test_text_is_utf8_and_the_old_permissions_stay(tmp_path):
    path = tmp_path / "note.txt"
    path.write_text("old")
    path.chmod(0o600)
    mode = path.stat().st_mode
    write_atomically(path, "δ")
    assert (path.read_bytes(), path.stat().st_mode) == ("δ".encode(), mode)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "model"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space left"):
        write_atomically(path, b"new")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("model", "old")]


@pytest.mark.parametrize(("name", "message"), [("missing/file", "Create it first"), (".", "name of a file")])
def test_a_bad_place_is_named(tmp_path, name, message):
    with pytest.raises(OSError, match=message):
        write_atomically(tmp_path / name, "text")
