import ast
import shutil
import subprocess
from pathlib import Path

PLUGIN = Path(__file__).parents[2] / "docs/examples/tutor_moocsearch.py"
OWN, PROXY = "http://meilisearch:7700", "http://10.0.0.5:8701"


def engine_urls(root):
    """The last value that each of the rendered settings files gives to MEILISEARCH_URL."""
    return {
        (service, mode): [
            ast.literal_eval(statement.value)
            for statement in ast.parse((root / f"env/apps/openedx/settings/{service}/{mode}.py").read_text()).body
            if isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) == "MEILISEARCH_URL"
        ][-1]
        for service in ("lms", "cms")
        for mode in ("production", "development")
    }


def test_the_plugin_points_only_the_lms_at_the_proxy(require, tmp_path):
    program, root = require("tutor", "meilisearch").with_name("tutor"), tmp_path / "root"
    environment = {"HOME": tmp_path, "TUTOR_ROOT": root, "TUTOR_PLUGINS_ROOT": tmp_path}
    shutil.copy(PLUGIN, tmp_path)

    def after(*arguments):
        subprocess.run([program, *arguments], env=environment, check=True)
        return engine_urls(root)

    untouched = after("plugins", "enable", PLUGIN.stem)
    assert set(untouched.values()) == {OWN}
    pointed = after("config", "save", "--set", f"MOOCSEARCH_URL={PROXY}")
    assert pointed == untouched | {("lms", "production"): PROXY, ("lms", "development"): PROXY}
    assert after("plugins", "disable", PLUGIN.stem) == untouched
