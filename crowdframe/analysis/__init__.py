"""Scoring a consensus, auditing the workers, and deciding what to do next."""
