import json
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

ROOT = Path(__file__).parents[2]


def test_the_demo_runs_from_a_wheel_outside_the_checkout(tmp_path, monkeypatch, serving, sample_home):
    source = shutil.copytree(
        ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "*.egg-info", "moocsearch-*")
    )
    site = tmp_path / "site"
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, source], check=True)
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.chdir(tmp_path)
    # The demo indexes again, and is spared only the training.
    shutil.copytree(sample_home, tmp_path / "home", ignore=shutil.ignore_patterns("events.*", "moocsearch.toml"))
    with serving(tmp_path / "home", "demo") as url:
        with urlopen(f"{url}/api/search?q=violin") as response:
            assert "Violin" in json.load(response)["hits"][0]["title"]
        with urlopen(f"{url}/?q=violin") as response:
            assert b"<mark>Violin</mark>" in response.read()
        with urlopen(f"{url}/?lang=fr") as response:
            assert b"Rechercher des cours" in response.read()
    assert str(site) in (tmp_path / "home/moocsearch.toml").read_text()
    assets = [path.relative_to(ROOT) for path in (ROOT / "moocsearch/web/static").iterdir()]
    assets += [path.relative_to(ROOT) for path in (ROOT / "moocsearch/web/locales").rglob("*.po*")]
    assert assets
    assert all((site / path).exists() for path in assets)
