"""Deque's axe-core, which finds faults of accessibility in a page."""

import shutil
import subprocess
import sys
import tarfile
from functools import cache
from pathlib import Path

from tests.support.needs import unavailable

VERSION = "4.14.2"
SERIOUS = """async () => (await axe.run({resultTypes: ["violations"]})).violations
  .filter((fault) => ["serious", "critical"].includes(fault.impact))
  .map((fault) => `${fault.id}: ${fault.nodes[0].html.slice(0, 200)}`)"""


@cache
def _script():
    package = Path(sys.prefix, f"axe-core-{VERSION}.tgz")
    if not package.exists():
        if not shutil.which("npm"):
            unavailable("npm, which fetches axe-core, is not installed")
        subprocess.run(["npm", "pack", f"axe-core@{VERSION}"], cwd=sys.prefix, capture_output=True, check=True)
    with tarfile.open(package) as archive:
        return archive.extractfile("package/axe.min.js").read().decode()


def serious_faults(page):
    page.evaluate(_script())
    return page.evaluate(SERIOUS)
