import pytest

from boxql.errors import InvalidInput
from boxql.store.export import export_file
from boxql.store.snapshot import newest


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_an_export_keeps_the_mode_of_its_file_and_the_link_to_it(films_folder, tmp_path, mode):
    (file := tmp_path / "file.nt").touch()
    file.chmod(mode)
    (link := tmp_path / "link.nt").symlink_to(file)
    export_file(snapshot := newest(films_folder), link)
    assert (link.is_symlink(), file.stat().st_mode & 0o777) == (True, mode)
    assert len(file.read_text().splitlines()) == snapshot.triples


def test_a_refused_export_leaves_the_file_as_it_was(films_folder, tmp_path):
    (file := tmp_path / "file.nt").write_text("old")
    with pytest.raises(InvalidInput):
        export_file(newest(films_folder), file, graph="urn:none")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
