"""From raw tables to our tables."""
