"""Truth inference, a module a method."""

from crowdframe.inference.methods.auto import auto
from crowdframe.inference.methods.awmv import awmv
from crowdframe.inference.methods.bwa import bwa
from crowdframe.inference.methods.dawid_skene import dawid_skene
from crowdframe.inference.methods.ebcc import ebcc
from crowdframe.inference.methods.gal_dawid_skene import gal_dawid_skene
from crowdframe.inference.methods.glad import glad
from crowdframe.inference.methods.gtic import gtic
from crowdframe.inference.methods.ibcc import ibcc
from crowdframe.inference.methods.iwmv import iwmv
from crowdframe.inference.methods.kos import kos
from crowdframe.inference.methods.mace import mace
from crowdframe.inference.methods.majority_vote import majority_vote
from crowdframe.inference.methods.plat import plat
from crowdframe.inference.methods.raykar import raykar
from crowdframe.inference.methods.zencrowd import zencrowd
from crowdframe.inference.registry import METHODS, aggregate, infer, infer_encoded
from crowdframe.inference.result import Inference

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
