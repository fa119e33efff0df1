from pyoxigraph import CanonicalizationAlgorithm, Dataset


def canonical(quads):
    """Equal for datasets that differ only in the labels of blank nodes. Literals stay as they are."""
    dataset = Dataset(quads)
    dataset.canonicalize(CanonicalizationAlgorithm.UNSTABLE)
    return set(dataset)
