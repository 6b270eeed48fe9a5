#!/usr/bin/env python3
"""Every Hive command. Installed, this is `hive`."""

import os
import sys
from pathlib import Path


def main() -> None:
    # Installed, the apps live in a folder of their own, which keeps `datasets` clear of Hugging Face's.
    sys.path.insert(0, str(Path(__file__).resolve().parent))
    os.environ["DJANGO_SETTINGS_MODULE"] = "hive.settings"

    try:
        from hive.cli import run

        run(sys.argv)
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        sys.exit(130)


if __name__ == "__main__":
    main()
