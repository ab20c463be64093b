"""Load the model that a distance uses."""

from vse.config.models import MachineSettings
from vse.config.scoring import ScoringSettings
from vse.meaning.contract import DistanceModel, distance_model_name
from vse.meaning.embeddings import BertScoreModel, CosineModel
from vse.meaning.nli import NliModel
from vse.meaning.text_model import TextModel


def load_distance_model(scoring: ScoringSettings, machine: MachineSettings) -> DistanceModel:
    name = distance_model_name(scoring)
    if scoring.distance == "nli":
        return NliModel(TextModel.load(name, machine, classifier=True), scoring.nli_template)
    encoder = TextModel.load(name, machine, classifier=False)
    return CosineModel(encoder) if scoring.distance == "cosine" else BertScoreModel(encoder)
