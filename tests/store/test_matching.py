import random

import pytest

from boxql.store.matching import has_blank, relabelled


def changes(old, new):
    """The size of the difference, once the new quads have other labels and another order."""
    new = [line.replace("_:", "_:new") for line in new]
    random.Random(0).shuffle(new)
    found = relabelled(new, old)
    assert len(set(found)) == len(new)
    return len(set(found) ^ set(old))


def rdf_list(name, values):
    nodes = [f"_:{name}{n}" for n in range(len(values))] + ["<nil>"]
    cells = [(f"{nodes[n]} <first> {value}", f"{nodes[n]} <rest> {nodes[n + 1]}") for n, value in enumerate(values)]
    return [f"_:owner <list> {nodes[0]}", *(line for cell in cells for line in cell)]


def forest(rng, size):
    """Few predicates and values, so that many nodes look alike."""
    lines = []
    for node in range(size):
        parent = f"_:n{rng.randrange(node)}" if node and rng.random() < 0.7 else f"<s{rng.randrange(3)}>"
        lines += [f"{parent} <p{rng.randrange(2)}> _:n{node}", f'_:n{node} <value> "{rng.randrange(2)}"']
    return lines


@pytest.mark.parametrize("seed", range(5))
def test_a_forest_differs_by_what_was_edited(seed):
    rng = random.Random(seed)
    for _ in range(10):
        old = forest(rng, 60)
        at = rng.randrange(1, len(old), 2)
        assert changes(old, old) == 0
        assert changes(old, old[:at] + old[at + 1 :]) == 1
        assert changes(old, [*old, f'_:n{rng.randrange(60)} <more> "x"']) == 1
        assert changes(old, [*old[:at], old[at][:-3] + '"new"', *old[at + 1 :]]) == 2


def test_long_lists_that_differ_only_at_their_ends_are_told_apart():
    old = [line for end in "abcdef" for line in rdf_list(end, ['"0"'] * 50 + [f'"{end}"'])]
    old += rdf_list("short", ['"0"'] * 40) + rdf_list("long", ['"0"'] * 41)
    assert changes(old, old) == 0


def test_an_insertion_into_a_list_leaves_the_rest_of_it():
    values = [f'"{n}"' for n in range(2000)]
    assert changes(rdf_list("a", values), rdf_list("a", [*values[:900], '"new"', *values[900:]])) == 4


def test_cycles_that_look_alike_from_each_node_are_told_apart():
    old = [f"_:c{size}x{n} <p> _:c{size}x{(n + 1) % size}" for size in (1, 2, 3, 4, 6, 12) for n in range(size)]
    assert changes(old, old) == 0


def test_blank_nodes_in_triple_terms_and_as_graph_names_are_matched():
    old = ["_:r <reifies> <<( _:a <p> _:b )>> _:g", "_:a <p> _:b <graph>", '_:g <name> "g"']
    assert changes(old, old) == 0


def test_text_that_looks_like_a_label_is_left_alone():
    assert not has_blank(r'<a_:b> <p> "x \" _:a y"')
    assert relabelled(['_:new <p> " _:new "'], ['_:old <p> " _:new "']) == ['_:old <p> " _:new "']
