import random

from boxql.store.table import Table


def test_a_table_agrees_with_a_dict_in_single_lookups_and_in_long_runs(tmp_path):
    rng, table, expected = random.Random(0), Table(tmp_path), {}
    for size in (2000, 300, 20, 1):
        changed = {str(rng.randrange(2500)): "x" * rng.randrange(3) * rng.randrange(400) for _ in range(size)}
        expected |= changed
        table.changed |= changed
        table.save()
        keys = [*changed][:20] + [str(rng.randrange(2500)) for _ in range(50)]
        assert [Table(tmp_path)[key] for key in keys] == [expected.get(key, "") for key in keys]
        assert [table[str(key)] for key in range(2500)] == [expected.get(str(key), "") for key in range(2500)]
