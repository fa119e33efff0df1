from boxql.model.schema.schema import Habits
from boxql.model.vocabulary import Vocabulary
from tests.model.schema.graphs import Asked, times

MEMBERSHIPS = times(
    20, ':p{i} rdfs:label "P{i}" ; :has :m{i} ; :knows :p{next} . :m{i} :role :r{few} ; :in :org{few} . '
)


def test_a_membership_is_not_lent_and_gets_no_second_value():
    asked = Asked(MEMBERSHIPS + ":p0 :has :new . :new :role :r0 . :orphan :in :org0 .")
    assert asked.reason(":p1 :has :m0") == ("a value of :has belongs to one owner", [":p0 :has :m0"])
    assert asked.reason(":m0 :role :r1")[1] == [":m0 :role :r0"]
    for missing in ":new :in :org1", ":p1 :has :orphan", ":p1 :knows :p5":
        assert not asked.forbids(missing)
    assert not asked.schema.forbids(asked.stored).any()


def test_with_the_habits_of_an_earlier_graph_new_facts_count_at_once():
    earlier = Vocabulary(), Habits()
    before = Asked(MEMBERSHIPS + ":orphan :in :org0 .", *earlier)
    assert before.forbids(":m0 :role :r1")
    assert not before.forbids(":p1 :has :orphan")
    after = Asked(MEMBERSHIPS + ":orphan :in :org0 . :p0 :has :orphan, :new . :new :role :r0 .", *earlier)
    assert after.forbids(":p1 :has :orphan")
    assert after.forbids(":new :role :r1")


def test_what_is_entailed_wins():
    asked = Asked(MEMBERSHIPS + ":p1 owl:sameAs :p0 .")
    assert not asked.forbids(":p1 :has :m0")
    assert asked.forbids(":p2 :has :m0")


def test_a_value_that_such_nodes_often_repeat_is_not_limited():
    asked = Asked(MEMBERSHIPS + times(3, ":m{i} :role :extra ."))
    assert not asked.forbids(":m9 :role :extra")
    assert asked.forbids(":m9 :in :org1")


def test_a_statement_that_nothing_points_to_gets_no_second_value():
    asked = Asked(times(20, ':s{i} :who :p{i} ; :where :o{few} . :p{i} :name "P{i}" . :o{few} :name "O{few}" .'))
    assert asked.forbids(":s0 :where :o1")


def test_named_things_are_not_joining_nodes():
    people = times(150, ':d{few} rdfs:label "D" ; :employs :p{i} . :p{i} :name "P{i}" ; :speaks :l{few} .')
    asked = Asked(people + times(150, ':v{i} :name "V{i}" ; :visits :d{few} ; :speaks :l{few} .'))
    for fact in ":d1 :employs :p0", ":p0 :speaks :l1", ":v0 :visits :d1":
        assert not asked.forbids(fact)


def test_without_any_names_it_takes_many_cases_and_a_bond_keeps_its_two_atoms():
    template = ":c{few} :bond :b{i} ; :atom :x{i}, :y{i} . :b{i} :joins :x{i}, :y{i} ."
    assert not Asked(times(30, template)).forbids(":c1 :bond :b0")
    asked = Asked(times(120, template) + ":c0 :bond :half . :half :joins :x0 .")
    for fact in ":c1 :bond :b0", ":c1 :atom :x0", ":b0 :joins :x3":
        assert asked.forbids(fact)
    assert not asked.forbids(":half :joins :x3")
    assert not asked.breaches()
