import numpy as np
import pytest

from boxql.embed.train.split import choose_like_missing
from boxql.embed.train.twins import Twins


@pytest.mark.parametrize("inverse", [0, 1], ids=["symmetric", "inverse pair"])
@pytest.mark.parametrize(("lacking", "together"), [(0, 1), (0.1, 0.1)])
def test_facts_are_held_out_together_only_if_they_are_always_stored_together(inverse, lacking, together):
    rng, count = np.random.default_rng(0), 20_000
    forward = np.c_[np.arange(count), np.zeros(count, int), count + np.arange(count)]
    facts = np.r_[forward, forward[:, ::-1] + (0, inverse, 0)]
    stored, chosen = rng.random(2 * count) >= lacking, np.zeros(2 * count, bool)
    chosen[stored] = choose_like_missing(facts[stored], Twins.of(facts[stored], facts[:, 1].max() + 1), 0.1, rng)
    one, other = chosen.reshape(2, -1)[:, stored.reshape(2, -1).all(0)]
    assert chosen[stored].mean() == pytest.approx(0.1, abs=0.01)
    assert other[one].mean() == pytest.approx(together, abs=0.03)
