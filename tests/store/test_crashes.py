from tests.crashes import Crashes


def test_kills_during_loads_and_writes_lose_nothing_and_leave_no_half(films_copy):
    crashes = Crashes(films_copy, seed=0)
    cut_short = [crash() for crash in [crashes.loading, crashes.loading, crashes.writing] * 2]
    assert sum(cut_short) > 2


def test_a_kill_during_training_keeps_a_whole_model(trained_copy):
    crashes = Crashes(trained_copy, seed=0)
    assert crashes.training()
