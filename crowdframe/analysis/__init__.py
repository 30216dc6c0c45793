"""Scoring, worker quality, agreement, calibration and the review queue."""
