"""``python -m crowdframe``."""

from crowdframe.cli import run

if __name__ == "__main__":
    run()
