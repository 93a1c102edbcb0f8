import pytest

from fulmen_core.clips import MAX_CLIP_BYTES, ClipFolder


def test_the_oldest_clips_make_room(tmp_path):
    (tmp_path / "notes.txt").write_text("not a clip")
    for number in range(8):
        ClipFolder(tmp_path, megabytes=0.35).keep(f"{number}.ogg", bytes(100_000))
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "5.ogg",
        "6.ogg",
        "7.ogg",
        "notes.txt",
    ]


@pytest.mark.parametrize(
    ("name", "size"), [("../a.ogg", 1), ("a.html", 1), (".ogg", 1), ("a.ogg", MAX_CLIP_BYTES + 1)]
)
def test_what_cannot_be_a_clip_is_refused(tmp_path, name, size):
    with pytest.raises(ValueError, match="plain"):
        ClipFolder(tmp_path / "clips").keep(name, bytes(size))
    assert not list(tmp_path.iterdir())
