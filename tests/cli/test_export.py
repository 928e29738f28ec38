import csv
import io
import json

import pytest
from click.testing import CliRunner

from bench.cli import main
from bench.results.exports import Export
from tests.site_gen.showcase import withdraw
from tests.synthetic import add_attempt, add_study


def export(repo, *arguments, status=0):
    done = CliRunner().invoke(main, ["--root", str(repo.root), "export", *map(str, arguments)])
    assert done.exit_code == status, done.output
    return done


def table(repo, *arguments):
    return list(csv.DictReader(io.StringIO(export(repo, "csv", *arguments).stdout)))


def test_without_data_there_is_still_a_document(repo):
    assert export(repo, "csv").stdout.startswith("run_id,provider,")
    assert json.loads(export(repo, "json").stdout) == {"format": 1, "attempts": [], "rankings": []}


def test_csv_and_json_agree_and_leave_the_unknown_empty(repo, tmp_path):
    add_study(repo, "one", {"resend": ["passed", "passed", "timeout"]})
    export(repo, "json", "--out", tmp_path / "new" / "results.json")
    document = Export.model_validate_json((tmp_path / "new" / "results.json").read_text())
    rows = table(repo)
    assert [row["run_id"] for row in rows] == [row.run_id for row in document.attempts]
    assert (rows[0]["cost_usd"], rows[0]["failed_checks"]) == ("", "agent-finished accepted")
    assert [row["counts"] for row in rows] == ["true", "true", "true", "false"]
    (ranking,) = table(repo, "--table", "rankings")
    assert (ranking["rank"], float(ranking["rate"])) == ("1", document.rankings[0].rate) == ("1", 2 / 3)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " \n=1", "\uff1d1", '=A1,"x"\n=B1'])
def test_a_formula_stays_text(repo, text):
    add_attempt(repo, model=text)
    assert table(repo)[0]["model"] == f"'{text}"
    assert json.loads(export(repo, "json").stdout)["attempts"][0]["model"] == text


def test_atif_takes_one_attempt_or_writes_all(repo, tmp_path):
    kept, purged = add_attempt(repo, "resend"), add_attempt(repo, "loops")
    withdraw(repo, purged, purged=True)
    printed = json.loads(export(repo, "atif", "resend").stdout)
    assert printed["steps"]
    assert purged.run_id in export(repo, "atif", "--out", tmp_path / "all").stderr
    (written,) = (tmp_path / "all").iterdir()
    assert (written.name, json.loads(written.read_text())) == (f"{kept.run_id}.json", printed)
    export(repo, "atif", kept.run_id, "--out", tmp_path / "one.json")
    assert json.loads((tmp_path / "one.json").read_text()) == printed
    assert "purged" in export(repo, "atif", purged.run_id, status=1).stderr
    assert "--out" in export(repo, "atif", status=2).stderr


def test_a_link_is_written_through_and_not_replaced(repo, tmp_path):
    link, target = tmp_path / "link.csv", tmp_path / "target.csv"
    link.symlink_to(target)
    export(repo, "csv", "--out", link)
    assert link.is_symlink()
    assert target.read_text().startswith("run_id,")


@pytest.mark.parametrize(("out", "status"), [("new/", 2), ("data/x.csv", 1), ("protocols/x.csv", 1)])
def test_a_folder_or_a_place_among_the_records_is_no_file_to_write(repo, out, status):
    export(repo, "csv", "--out", f"{repo.root}/{out}", status=status)
    assert not (repo.root / out).exists()
