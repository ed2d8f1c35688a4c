"""Words on their way to the shell and from it. Windows's leave wildcards to the program."""

from pathlib import Path

from shell import arguments_of

from posteriori.cli import expanded
from posteriori.errors import command_line


def test_a_printed_command_keeps_its_words():
    words = ["my scene.tif", "trees&shrubs", "a=1,b=2", "it's", '5" (<6)', "my maps\\", 'a\\"b', "", "forêt"]
    assert arguments_of(command_line("posteriori", *words)) == words


def test_wildcards_give_bands_in_the_order_of_their_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COST", "1")
    Path("[2024]").mkdir()
    for name in "B3.tif", "B1.tif", "b2.tif", "[2024]/B1.tif":
        Path(name).touch()
    assert list(expanded(["*.tif"])) == ["B1.tif", "b2.tif", "B3.tif"]
    assert list(map(Path, expanded(["[2024]/B?.tif"]))) == [Path("[2024]/B1.tif")]
    others = ["C*.tif", "B[1].tif", "1=$COST,2=%COST%", "https://example.com/B1.tif?key=a%%b"]
    assert list(expanded(others)) == others
