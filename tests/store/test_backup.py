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
