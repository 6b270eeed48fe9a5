"""The script that starts the far side: `python -I launch.py warm FD`, or `python -I launch.py alone`."""

import sys
from pathlib import Path


def main() -> None:
    # Hive's folder is on the path only for these imports, so that an evaluator's `datasets` is Hugging Face's.
    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
    from evaluators.sandbox import child, warm

    del sys.path[0]
    if sys.argv[1] == "warm":
        warm.serve(int(sys.argv[2]))
    else:
        child.serve_alone()


if __name__ == "__main__":
    main()
