import os
import shutil
import subprocess
import sys
import tarfile

from tests.support import PROJECT


def test_a_requirement_without_a_wheel_is_explained_before_anything_is_compiled(tmp_path):
    shutil.copy(PROJECT / "Makefile", tmp_path)
    (tmp_path / "source").mkdir()
    (tmp_path / "source" / "setup.py").write_text(f"open({str(tmp_path / 'compiled')!r}, 'w')")
    with tarfile.open(tmp_path / "no_wheel-1.0.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "source", "no_wheel-1.0")
    (tmp_path / "requirements.txt").write_text("no-wheel==1.0\n")
    # The project's own backend answers at once, so that pip needs no index.
    (tmp_path / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "b"\nbackend-path = ["."]'
    )
    (tmp_path / "b.py").write_text(
        "from pathlib import Path\n"
        "build_editable = None\n"
        "def prepare_metadata_for_build_editable(folder, config_settings=None):\n"
        "    Path(folder, 'p-1.dist-info').mkdir()\n"
        "    Path(folder, 'p-1.dist-info/METADATA').write_text('Name: p\\nVersion: 1')\n"
        "    return 'p-1.dist-info'\n"
    )
    variables = {"PATH": os.environ["PATH"], "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path)}
    done = subprocess.run(
        ["make", f"PYTHON={sys.executable}", "demo"],
        cwd=tmp_path,
        env=variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode
    assert "No matching distribution found for no-wheel==1.0" in done.stderr
    assert f"has no wheel for Python {sys.version_info.major}.{sys.version_info.minor}" in done.stderr
    assert "make COMPILE=1 demo" in done.stderr
    assert not (tmp_path / "compiled").exists()
