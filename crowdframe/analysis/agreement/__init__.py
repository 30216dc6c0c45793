"""How far the workers agree."""
