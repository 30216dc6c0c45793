"""True labels, honest confidence and worker quality from noisy crowd labels.

>>> import crowdframe as cf
>>> crowd = cf.simulate.crowd(500, 20, per_example=5, quality=0.85)
>>> consensus = cf.aggregate(crowd.labels)
>>> consensus.columns
['example', 'label', 'confidence', 'tied']
>>> cf.evaluate(consensus, crowd.gold)["accuracy"].item() > 0.95
True
"""

import importlib
from typing import TYPE_CHECKING, Any

from crowdframe import simulate
from crowdframe.analysis.agreement.api import agreement
from crowdframe.analysis.agreement.examples import example_agreement
from crowdframe.analysis.decisions.acceptance import accept
from crowdframe.analysis.decisions.history import update_history
from crowdframe.analysis.decisions.replacement import replacement_test
from crowdframe.analysis.decisions.review import review_queue
from crowdframe.analysis.decisions.shares import prevalence
from crowdframe.analysis.scoring.calibration import calibrate
from crowdframe.analysis.scoring.comparison import compare
from crowdframe.analysis.scoring.evaluation import evaluate, evaluate_classes
from crowdframe.analysis.workers.confusions import confusion
from crowdframe.analysis.workers.pairs import worker_pairs
from crowdframe.analysis.workers.quality import worker_quality
from crowdframe.errors import CrowdWarning, InputError
from crowdframe.inference import METHODS, Inference, aggregate, infer
from crowdframe.inference.methods.auto import auto as auto
from crowdframe.inference.methods.awmv import awmv as awmv
from crowdframe.inference.methods.bwa import bwa as bwa
from crowdframe.inference.methods.dawid_skene import dawid_skene as dawid_skene
from crowdframe.inference.methods.ebcc import ebcc as ebcc
from crowdframe.inference.methods.gal_dawid_skene import gal_dawid_skene as gal_dawid_skene
from crowdframe.inference.methods.glad import glad as glad
from crowdframe.inference.methods.gtic import gtic as gtic
from crowdframe.inference.methods.ibcc import ibcc as ibcc
from crowdframe.inference.methods.iwmv import iwmv as iwmv
from crowdframe.inference.methods.kos import kos as kos
from crowdframe.inference.methods.mace import mace as mace
from crowdframe.inference.methods.majority_vote import majority_vote as majority_vote
from crowdframe.inference.methods.plat import plat as plat
from crowdframe.inference.methods.raykar import raykar as raykar
from crowdframe.inference.methods.zencrowd import zencrowd as zencrowd
from crowdframe.io import (
    read_arff,
    read_dataset,
    read_gold,
    read_labels,
    read_table,
    write_arff,
    write_coco,
    write_dataset,
    write_gold,
    write_labels,
    write_table,
)
from crowdframe.tables.dataset import Dataset
from crowdframe.tables.datasets.combining import combine
from crowdframe.tables.datasets.sampling import (
    folds,
    sample_labels,
    select_examples,
    shuffle,
    split,
)
from crowdframe.tables.responses import drop_repeats, summarize
from crowdframe.tables.schemas import as_labels
from crowdframe.tables.wide import from_wide, to_wide

if TYPE_CHECKING:
    from crowdframe import boxes as boxes
    from crowdframe import distributed as distributed
    from crowdframe import learn as learn
    from crowdframe import noise as noise
    from crowdframe import plot as plot
    from crowdframe import preferences as preferences
    from crowdframe import ratings as ratings
    from crowdframe import spans as spans
    from crowdframe import tags as tags
    from crowdframe import texts as texts
    from crowdframe.benchmarking import benchmark as benchmark
    from crowdframe.benchmarking import rank_methods as rank_methods
    from crowdframe.report import write_report as write_report

__version__ = "0.2.0"
__all__ = [
    "METHODS",
    "CrowdWarning",
    "Dataset",
    "Inference",
    "InputError",
    "accept",
    "aggregate",
    "agreement",
    "as_labels",
    "calibrate",
    "combine",
    "compare",
    "confusion",
    "drop_repeats",
    "evaluate",
    "evaluate_classes",
    "example_agreement",
    "folds",
    "from_wide",
    "infer",
    "prevalence",
    "read_arff",
    "read_dataset",
    "read_gold",
    "read_labels",
    "read_table",
    "replacement_test",
    "review_queue",
    "sample_labels",
    "select_examples",
    "shuffle",
    "simulate",
    "split",
    "summarize",
    "to_wide",
    "update_history",
    "worker_pairs",
    "worker_quality",
    "write_arff",
    "write_coco",
    "write_dataset",
    "write_gold",
    "write_labels",
    "write_table",
]
__all__ += list(METHODS)

# These load on first use, so that importing crowdframe imports no scikit-learn, Altair or Dask.
_LAZY_MODULES = (
    "boxes",
    "distributed",
    "learn",
    "noise",
    "plot",
    "preferences",
    "ratings",
    "spans",
    "tags",
    "texts",
)
_LAZY_FUNCTIONS = {
    "benchmark": "benchmarking",
    "rank_methods": "benchmarking",
    "write_report": "report",
}


def __getattr__(name: str) -> Any:
    if name in _LAZY_MODULES:
        return importlib.import_module(f"crowdframe.{name}")
    if name in _LAZY_FUNCTIONS:
        return getattr(importlib.import_module(f"crowdframe.{_LAZY_FUNCTIONS[name]}"), name)
    raise AttributeError(f"module 'crowdframe' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_LAZY_MODULES, *_LAZY_FUNCTIONS, "__version__"])
