"""Truth inference, a module a method."""

from crowdframe.inference.auto import auto
from crowdframe.inference.awmv import awmv
from crowdframe.inference.bwa import bwa
from crowdframe.inference.dawid_skene import dawid_skene
from crowdframe.inference.ebcc import ebcc
from crowdframe.inference.gal_dawid_skene import gal_dawid_skene
from crowdframe.inference.glad import glad
from crowdframe.inference.gtic import gtic
from crowdframe.inference.ibcc import ibcc
from crowdframe.inference.iwmv import iwmv
from crowdframe.inference.kos import kos
from crowdframe.inference.mace import mace
from crowdframe.inference.majority_vote import majority_vote
from crowdframe.inference.plat import plat
from crowdframe.inference.raykar import raykar
from crowdframe.inference.registry import METHODS, aggregate, infer, infer_encoded
from crowdframe.inference.result import Inference
from crowdframe.inference.zencrowd import zencrowd

__all__ = [
    "METHODS",
    "Inference",
    "aggregate",
    "auto",
    "awmv",
    "bwa",
    "dawid_skene",
    "ebcc",
    "gal_dawid_skene",
    "glad",
    "gtic",
    "ibcc",
    "infer",
    "infer_encoded",
    "iwmv",
    "kos",
    "mace",
    "majority_vote",
    "plat",
    "raykar",
    "zencrowd",
]
