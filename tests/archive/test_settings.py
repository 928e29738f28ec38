import os
import shutil

import pytest

from bench.archive.catalog import Catalog
from bench.archive.repository import Repository, read_settings, read_variables
from bench.model.errors import BenchError

SAVED_AS = {
    "clean": lambda text: text.encode(),
    "bom and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "no last newline": lambda text: text.rstrip("\n").encode(),
}


@pytest.mark.parametrize("save", SAVED_AS)
def test_settings_read_alike_however_they_were_saved(tmp_path, save):
    (tmp_path / "toml").write_bytes(SAVED_AS[save]('[Defaults]\n Agent = " Codex "\nmodel = ""\n'))
    defaults = read_settings(tmp_path / "toml").defaults
    assert (defaults.agent, defaults.model) == ("codex", None)
    (tmp_path / "env").write_bytes(
        SAVED_AS[save]('export bench_a = "x$y" \n\nBENCH_B=\xa0b # note\nBENCH_C=\n')
    )
    variables = read_variables(tmp_path / "env")
    assert (variables["BENCH_A"], variables["BENCH_B"], "BENCH_C" in variables) == ("x$y", "b", False)


def test_a_comment_after_a_blank_value_is_no_value(tmp_path):
    (tmp_path / "env").write_text("BENCH_A=  # fill this in\nBENCH_B=b#c\n")
    variables = read_variables(tmp_path / "env")
    assert ("BENCH_A" in variables, variables["BENCH_B"]) == (False, "b#c")


def test_a_models_table_reads_as_people_type_it(tmp_path):
    text = '[Models."GPT-5.1"]\nAgent = "Codex"\nkey-variable = "my_key"\nprice = {Input = 1, output = 8}\n'
    (tmp_path / "toml").write_text(text)
    [(name, model)] = read_settings(tmp_path / "toml").models.items()
    assert (name, model.agent, model.key_variable, model.price.input) == ("gpt-5.1", "codex", "MY_KEY", 1)


@pytest.mark.parametrize("save", SAVED_AS)
def test_an_editor_does_not_change_a_protocols_hash(repo, save):
    before = repo.catalog.protocol("2.0.0"), repo.catalog.provider("resend")
    for path in (before[0].path, before[0].path.with_name("prompt.md"), before[1].path):
        path.write_bytes(SAVED_AS[save](path.read_text()))
    catalog = Catalog(repo.catalog.root)
    assert (catalog.protocol("2.0.0").sha256, catalog.provider("resend").sha256) == (
        before[0].sha256,
        before[1].sha256,
    )


@pytest.mark.parametrize(
    ("read", "content", "words"),
    [
        (read_variables, b"A=1\n\nre_secret_value\n", "line 3, is not NAME=value"),
        (read_variables, b"A=1\na=2\n", "line 2, gives A a second value"),
        (read_variables, b"A=\xe9\n", "not UTF-8"),
        (read_variables, b"#" * 70_000, "over the limit"),
        (read_settings, b"[defaults]\njbos = 2\n", "defaults.jbos: unknown field"),
        (read_settings, b'[models.gpt-5.1]\nagent = "codex"\n', "a name with a dot in quotes"),
        (read_settings, b'[models.a]\nmodel = "x"\n', "models.a.agent"),
        (read_settings, b'[models.a-b]\nagent = "codex"\n[models.A_B]\nagent = "codex"\n', "twice"),
        (read_settings, b'[models.a]\nagent = "codex"\nkey_variable = "re_secret-1"\n', "key_variable"),
        (read_settings, b'[models.a]\nagent = "codex"\nprice = {input = -1, output = 1}\n', "price.input"),
        (read_settings, b"[defaults\n", "line 1"),
        (read_settings, b"a = " + b"[" * 30_000, "nests too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_place_and_no_value(tmp_path, read, content, words):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(BenchError, match=words) as error:
        read(tmp_path / "file")
    assert "re_secret" not in str(error.value)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('{"format": 4}', "Upgrade"),
        ("[" * 100_000 + "]" * 100_000, "nests deeper"),
        ('{"a": 1, "a": 2}', "appears twice"),
    ],
    ids=["newer", "deep", "repeated"],
)
def test_a_bad_record_is_refused(repo, content, words):
    (repo.catalog.folder("email") / "2.0.0" / "protocol.json").write_text(content)
    with pytest.raises(BenchError, match=words):
        repo.catalog.protocol("2.0.0")


def test_a_text_is_parsed_once_and_an_edit_is_never_missed(repo):
    before = repo.catalog.provider("resend")
    assert Repository(repo.root).catalog.provider("resend").spec.routes is before.spec.routes
    stat = before.path.stat()
    before.path.write_text(before.path.read_text().replace('"title": "Resend"', '"title": "Resent"'))
    os.utime(before.path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    after = Repository(repo.root).catalog.provider("resend")
    assert after.spec.title == "Resent" and after.sha256 != before.sha256


def test_a_version_leads_nowhere_outside_the_catalog(repo):
    shutil.copytree(repo.catalog.folder("email") / "2.0.0", repo.root / "2.0.0")
    with pytest.raises(BenchError, match="There is no protocol"):
        repo.catalog.protocol("../2.0.0")


def test_a_choice_in_a_provider_file_may_have_any_letter_case(repo):
    before = repo.catalog.provider("resend")
    before.path.write_text(
        before.path.read_text().replace('"POST"', '" post"').replace('"blocked"', '"Blocked"')
    )
    assert Catalog(repo.catalog.root).provider("resend").spec == before.spec
