"""``python -m crowdframe``."""

from crowdframe.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
