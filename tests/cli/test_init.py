import json
import tomllib

from click.testing import CliRunner

from bench.archive import init as starting
from bench.archive.git import git
from bench.archive.shipped import PATTERNS, SHIPPED, shipped_files
from bench.cli import main


def init(*arguments):
    return CliRunner().invoke(main, ["init", *map(str, arguments)])


def test_every_shipped_pattern_names_something():
    assert [pattern for pattern in PATTERNS if not any(SHIPPED.glob(pattern))] == []


def test_a_new_folder_becomes_a_repository_with_facts_and_no_results(tmp_path):
    folder = tmp_path / "a b" / "mine"
    done = json.loads(init(folder, "--json").stdout)
    assert (done["started_git"], done["kept"]) == (True, [])
    untracked = git(folder, "ls-files", "--others", "--exclude-standard").splitlines()
    assert sorted(untracked) == sorted(done["written"]) == sorted(map(str, shipped_files()))
    assert {path.name for path in (folder / "data").rglob("*.*")} == {"facts.json"}
    assert not any("make " in path.read_text() for path in (folder / ".github" / "workflows").iterdir())


def test_nothing_is_overwritten_and_a_needed_line_is_asked_for(tmp_path):
    (tmp_path / ".gitignore").write_text("mine\n")
    (tmp_path / "mkdocs.yml").symlink_to(tmp_path / "elsewhere")
    done = init(tmp_path)
    assert (tmp_path / ".gitignore").read_text() == "mine\n"
    assert not (tmp_path / "elsewhere").exists()
    assert "Kept 2 existing files" in done.stdout
    assert "`.env`" in done.stderr
    assert "Wrote 0 files" in init(tmp_path).stdout


def test_a_folder_inside_a_repository_gets_no_second_one(repo):
    assert init(repo.root / "inner").exit_code == 0
    assert not (repo.root / "inner" / ".git").exists()


def test_a_file_in_the_way_stops_it_before_anything_is_written(tmp_path):
    (tmp_path / "docs").write_text("mine")
    done = init(tmp_path)
    assert done.exit_code == 1
    assert f"{tmp_path / 'docs'} is not a folder" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["docs"]


def test_our_sites_address_does_not_come_along(tmp_path, monkeypatch):
    (tmp_path / "bench.toml").write_text('[site]\nname = "A"\nurl = "https://ours.example"\n')
    monkeypatch.setattr(starting, "SHIPPED", tmp_path)
    monkeypatch.setattr(starting, "shipped_files", lambda: shipped_files(tmp_path))
    starting.init_repository(tmp_path / "new")
    assert tomllib.loads((tmp_path / "new" / "bench.toml").read_text()) == {"site": {"name": "A"}}
