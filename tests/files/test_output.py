import pytest

from twinserve_models.files.output import claimed, replacing


def test_an_interruption_leaves_the_earlier_file_and_the_rows_so_far(tmp_path):
    (path := tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), claimed(path), replacing(path) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    files = {each.name: each.read_text() for each in tmp_path.iterdir()}
    assert files == {"out.csv": "earlier", "out.csv.partial": "half"}


def test_a_link_and_the_permissions_stay(tmp_path):
    (real := tmp_path / "real").touch(0o600)
    (link := tmp_path / "link").symlink_to(real)
    with claimed(link), replacing(link) as stream:
        stream.write(b"new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )
    assert sorted(tmp_path.iterdir()) == [link, real]
