"""How far the workers agree.

- ``api.agreement`` and ``examples.example_agreement`` are the public functions.
- ``ratings.rating_agreement(labels, level="interval", seed=0)`` takes one group of a checked
  ratings table (``worker, example, label``, with floats or nulls). It checks ``level`` and
  ``seed``, and returns alpha and the six intraclass correlations, each with an interval.
- ``responses`` and ``distances`` are what the statistics in ``alpha``, ``kappas`` and ``icc`` take.
"""
