import time

import psutil

from indexer.revision import forget
from search_core.settings import Settings


def test_a_server_lets_go_of_the_bundles_that_it_no_longer_serves(home, start, get):
    process, url = start("serve", "--port", 0, "--home", home.path)
    replaced = []
    for _ in range(2):
        assert get(f"{url}/api/search", q="pottery").status == get(f"{url}/api/suggest", q="pot").status == 200
        replaced.append(home.state().current)
        assert forget(home, Settings()) == get(f"{url}/healthz").json()["bundle"]

    def mapped():
        # A model that has not changed is shared with the next bundle.
        paths = [one.path for one in psutil.Process(process.pid).memory_maps() if "/models/" not in one.path]
        return [path for path in paths if any(version in path for version in replaced)]

    deadline = time.monotonic() + 60
    while mapped():
        assert time.monotonic() < deadline, mapped()
        time.sleep(0.2)
