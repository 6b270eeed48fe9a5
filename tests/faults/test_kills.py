"""`kill -9` at random moments. For the long form: pytest tests/faults/test_kills.py -s --kills 100 --seed N"""

import time
from collections import Counter
from itertools import cycle

import pytest

from tests.support.processes import eventually, has_ended
from tests.support.workload import Workload

pytestmark = pytest.mark.long

MOST_IN_ONE_ROUND = 4


def kill_a_worker(site, chance):
    worker = chance.choice(eventually(lambda: [each for each in site.server.children() if "worker" in each.cmdline()]))
    family = [worker, *worker.children(recursive=True)]
    worker.kill()
    eventually(lambda: all(map(has_ended, family)))


def kill_the_web_process(site, chance):
    family = site.server.children(recursive=True)
    site.server.kill()
    site.server.wait()
    eventually(lambda: all(map(has_ended, family)))
    site.start()


def kill_everything(site, chance):
    family = [site.server, *site.server.children(recursive=True)]
    chance.shuffle(family)
    site.hive.kill(site.server, family)
    site.start()


def test_nothing_is_lost_or_doubled(site, chance, request):
    wanted, hits, kills = request.config.getoption("kills"), Counter(), 0
    victims = cycle([kill_a_worker, kill_everything, kill_the_web_process])
    while kills < wanted:
        workload = Workload(site)
        for _ in range(min(MOST_IN_ONE_ROUND, wanted - kills)):
            if "import" in workload.unfinished() and (not hits["import"] or chance.random() < 0.5):
                workload.wait_until_importing()
                time.sleep(chance.uniform(0, 0.1))
            else:
                workload.wait_until_busy()
                time.sleep(chance.uniform(0, 0.5 if wanted <= MOST_IN_ONE_ROUND else 1.5))
            if not (unfinished := workload.unfinished()):
                break
            (kill := next(victims))(site, chance)
            hits.update([kill.__name__, *unfinished])
            kills += 1
        workload.verify()
        print(f"{kills} kills: {dict(hits)}")
    assert {"import", "Python run", "judge run"} <= set(hits)
    assert not [process for process in site.hive.started if "Traceback" in process.output()]
