"""Truth inference, a module a method."""
