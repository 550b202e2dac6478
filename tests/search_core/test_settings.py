import pytest

from search_core.errors import SettingsError
from search_core.home import Home
from search_core.settings import Engine, Settings, Source, load_settings, remembering


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[ranking]\nwrods = 1", "wrods"),
        ("[rankings]", "rankings"),
        ("[ranking]\nwords = -1", "ranking.words"),
        ("[ranking]\nwords = nan", "ranking.words"),
        ("[server]\nport = 'eighty'", "server.port"),
        ("[models]\nstemmer = 'klingon'", "stemmer"),
        ("[server", "moocsearch.toml"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, text, named):
    (tmp_path / "moocsearch.toml").write_text(text)
    with pytest.raises(SettingsError, match=named):
        load_settings(Home(tmp_path))


def test_remembering_keeps_the_operators_comments_and_settings(tmp_path):
    home = Home(tmp_path)
    home.settings_file.write_text("# ours\n[server]\nport = 9000  # the firewall's\n", "utf-8-sig")
    source = Source(("C:\\exports\\a.csv",), {"title": 'The "name"'}, ("Code",))
    with remembering(home, Settings(), Settings(source=source)):
        pass
    assert load_settings(home).source == source
    assert home.settings_file.read_text().startswith("# ours\n[server]\nport = 9000  # the firewall's\n")
    with pytest.raises(KeyError), remembering(home, Settings(source=source), Settings(source=Source(("lost.csv",)))):
        raise KeyError
    assert load_settings(home).source == source
    with remembering(home, Settings(source=source), Settings(source=Source(("b.csv",)))):
        pass
    assert load_settings(home).source == Source(("b.csv",))


def test_remembering_keeps_an_edit_made_during_the_run(tmp_path):
    home = Home(tmp_path)
    home.settings_file.write_text("[engine]\ntimeout = 9\n")
    with remembering(home, Settings(), Settings(engine=Engine(alias="ours"))):
        pass
    assert load_settings(home).engine == Engine(alias="ours", timeout=9)


def test_servers_bind_to_loopback(tmp_path):
    assert load_settings(Home(tmp_path)).server.host == "127.0.0.1"
