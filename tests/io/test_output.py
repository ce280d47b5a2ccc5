import pytest

from spinsift.io._output import check_outputs, replacing, write_text


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "result.txt"
    path.write_text("old")

    def fail_midway():
        with replacing(path) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail_midway()
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_replacing_keeps_permissions_and_links(tmp_path):
    path, link = tmp_path / "private.txt", tmp_path / "link.txt"
    path.touch(mode=0o600)
    mode = path.stat().st_mode
    link.symlink_to(path)
    write_text(link, "new")
    assert (path.read_text(), path.stat().st_mode, link.is_symlink()) == ("new", mode, True)


def test_an_input_is_never_an_output_under_any_name(tmp_path):
    source, alias = tmp_path / "in.csv", tmp_path / "alias.csv"
    source.touch()
    alias.hardlink_to(source)
    with pytest.raises(ValueError, match="is an input"):
        check_outputs([alias], inputs=[source], force=True)
    with pytest.raises(ValueError, match="is an input"):
        check_outputs([tmp_path / "new" / ".." / "in.csv"], inputs=[source], force=True)


def test_outputs_that_cannot_be_written_are_found_first(tmp_path):
    existing = tmp_path / "existing"
    existing.touch()
    with pytest.raises(FileExistsError, match="--force"):
        check_outputs([existing], inputs=[], force=False)
    with pytest.raises(OSError, match="cannot write in"):
        check_outputs([existing / "below.csv"], inputs=[], force=True)
    with pytest.raises(IsADirectoryError):
        check_outputs([tmp_path], inputs=[], force=True)
    with pytest.raises(ValueError, match="two results"):
        check_outputs([tmp_path / "a", tmp_path / "." / "a"], inputs=[], force=True)
    check_outputs([existing, tmp_path / "new" / "folder" / "a"], inputs=[], force=True)
    assert list(tmp_path.iterdir()) == [existing]
