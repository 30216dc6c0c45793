"""The default method. ``docs/auto.md`` explains it on one page.

``copies`` and ``roles`` screen the workers, ``blend`` mixes ``pooling``'s models with a vote (or
uses ``shortlist`` for very many classes), and ``gold_model`` corrects the result from gold.
``evidence`` says how far the models can be believed. With ``order=``, ``ordered`` adds to the
blend.
"""

from crowdframe.inference.methods.auto.method import METHOD, auto

__all__ = ["METHOD", "auto"]
