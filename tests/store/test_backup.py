from boxql.answer.backup import backup
from boxql.model.card import ModelCard, current_model
from boxql.model.options import TrainingOptions
from boxql.store.snapshot import newest


def test_the_rdf_is_backed_up_even_if_the_files_of_the_model_are_lost(films_copy, tmp_path):
    card = ModelCard(films_copy / "models" / "lost", newest(films_copy).version, {}, TrainingOptions())
    card.path.parent.mkdir()
    card.save()
    backup(films_copy, tmp_path / "copy")
    assert (len(newest(tmp_path / "copy").store), current_model(tmp_path / "copy")) == (
        newest(films_copy).triples,
        None,
    )


def test_a_backup_goes_into_an_empty_folder_that_cannot_be_replaced(films_folder, tmp_path):
    (tmp_path / "lost+found").mkdir()
    before = tmp_path.stat().st_ino
    backup(films_folder, tmp_path)
    assert (tmp_path.stat().st_ino, len(newest(tmp_path).store)) == (before, newest(films_folder).triples)
    assert not list(tmp_path.glob(".*"))


def test_a_backup_is_as_private_as_its_original(films_copy, tmp_path):
    films_copy.chmod(0o700)
    backup(films_copy, tmp_path / "copy")
    assert (tmp_path / "copy").stat().st_mode & 0o777 == 0o700
