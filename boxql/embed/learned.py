"""All that training learns, and how it becomes a predictor for a graph."""

from collections.abc import Sequence
from dataclasses import dataclass

from boxql.embed.boxes.from_text import TextBoxes
from boxql.embed.boxes.index import BoxIndex
from boxql.embed.boxes.model import BoxModel
from boxql.embed.evidence.box_fit import BoxFit
from boxql.embed.evidence.classifiers import Classifiers
from boxql.embed.evidence.material import Material
from boxql.embed.evidence.path_network import PathNetwork
from boxql.embed.evidence.rule_mining import Rules
from boxql.embed.evidence.sources import all_sources
from boxql.embed.graph import Graph
from boxql.embed.predict.auditor import Auditor
from boxql.embed.predict.beam_search import BeamSearch
from boxql.embed.predict.layers import Layers
from boxql.embed.predict.link_predictor import LinkPredictor
from boxql.embed.predict.network import Network
from boxql.embed.predict.ranker import Ranker
from boxql.embed.predict.rulings import Ruling
from boxql.embed.statistics import Statistics
from boxql.embed.text import Text


@dataclass(frozen=True)
class Learned:
    boxes: BoxModel
    index: BoxIndex
    text_boxes: TextBoxes | None  # None if the graph had too few literals to learn from
    rules: Rules
    classifiers: Classifiers
    statistics: Statistics
    path_network: PathNetwork
    ranker: Ranker
    auditor: Auditor
    blend: Network
    steps: int  # that the boxes took to stop improving

    def search(self, graph: Graph, text: Text | None, rulings: Sequence[Ruling] = ()) -> BeamSearch:
        material = Material(
            graph, text, self.statistics, self.rules, self.path_network, self.classifiers, self.boxes, self.index
        )
        sources = all_sources(material)
        links = LinkPredictor(graph, material.present, self.statistics, sources, self.ranker, self.auditor, rulings)
        return BeamSearch(links, BoxFit(material), Layers.of(self.blend))
