import pytest

from search_core.errors import SettingsError
from search_core.home import Home
from search_core.rules import rules_in_force
from search_core.settings import load_settings

pytestmark = pytest.mark.fast


@pytest.mark.parametrize("ending", ["", "\n", "  # a = 1\r\n\r\n"])
@pytest.mark.parametrize(
    ("file", "text", "key", "line"),
    [
        ("rules.toml", 'hidden = ["a"]\n\nhidden = ["b"]', "hidden", 3),
        ("rules.toml", 'synonyms = []\nsynonyms = [\n  ["a", "b=c"],\n  # d = 1\n  ["e"]\n]', "synonyms", 2),
        ("rules.toml", '[pins]\n"e = mc2" = ["a"]\n"e = mc2" = ["b"]', '"e = mc2"', 3),
        ("moocsearch.toml", "[ranking]\nwords = 1\nmeaning = 1\n  words=2", "words", 4),
        ("moocsearch.toml", "ranking.words = 1\nranking.words = 2", "ranking.words", 2),
        ("moocsearch.toml", "[ranking]\nwords = 1\n[server]\n[ranking]\nmeaning = 1", "[ranking]", 4),
    ],
)
def test_a_repeated_key_is_named_with_its_remedy(tmp_path, file, text, key, line, ending):
    (tmp_path / file).write_text(text + ending)
    with pytest.raises(SettingsError) as refused:
        (rules_in_force if file == "rules.toml" else load_settings)(Home(tmp_path))
    assert str(refused.value) == f"{tmp_path / file}: `{key}` appears again at line {line}. Merge the two into one."
