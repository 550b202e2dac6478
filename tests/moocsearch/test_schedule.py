import subprocess
import sys

import moocsearch
from feedback_loop.reports import read_reports
from search_core.home import Home


def schedule(home, *options):
    command = [sys.executable, "-m", "moocsearch", "schedule", "--home", home, *options]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_a_night_reindexes_and_refreshes_and_a_home_has_one_scheduler(copy_of_sample):
    home = Home(copy_of_sample('[schedule]\nat = "4:30"\ntimezone = "Asia/Tokyo"'))
    before = home.state().current
    moocsearch.Search(home.path, warm=False).delete("cs-201")  # or there would be nothing to index
    with schedule(home.path, "--now") as process:
        try:
            assert process.stdout.readline().endswith("04:30 JST\n")
            with schedule(home.path) as second:
                assert second.wait() == 75
            assert "Finished index" in process.stderr.readline()
            assert "Finished refresh" in process.stderr.readline()
        finally:
            process.terminate()
    assert process.returncode == 0
    assert read_reports(home, 1)[0].incumbent == home.state().current != before


def test_an_unknown_time_zone_is_named(copy_of_sample):
    with schedule(copy_of_sample('[schedule]\ntimezone = "Mars/Olympus"')) as process:
        assert "no time zone 'Mars/Olympus'" in process.communicate()[1]
