"""The wheel, the manual's examples and the notebooks."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import nbclient
import nbformat
import polars as pl
import pytest

from tests.samples import sample_columns

ROOT = Path(__file__).parent.parent
PAGES = sorted(page.name for page in (ROOT / "docs").glob("*.md"))
NOTEBOOKS = sorted(notebook.name for notebook in (ROOT / "notebooks").glob("*.ipynb"))


def test_the_wheel_holds_every_source_file_and_runs_elsewhere(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(
        ROOT, source, symlinks=True, ignore=shutil.ignore_patterns(".*", "*.egg-info", "build")
    )
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if name.startswith("ptree/")}
        wheel.extractall(tmp_path / "site")
    walk = os.walk(ROOT / "ptree", followlinks=True)
    files = [Path(folder, name) for folder, _, names in walk for name in names]
    assert packed == {
        str(f.relative_to(ROOT)) for f in files if f.suffix in (".py", ".toml", ".typed")
    }

    (tmp_path / "predict.py").write_text("raise SystemExit('a user file shadowed the package')")
    script = "import ptree.predict as p; print(p.__file__, p.read_config('herlocker')['model'])"
    elsewhere = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    out = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=elsewhere, text=True
    )
    assert out.split() == [str(tmp_path / "site/ptree/predict/__init__.py"), "user-vote"]


@pytest.fixture
def example_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    users, items, ratings, dates = sample_columns(200, 200, 0.3)
    table = pl.DataFrame({"user": users // 3 + 1, "item": items // 2 - 4, "rating": ratings})
    table.with_columns(date=pl.from_epoch(pl.Series(dates)).dt.date()).write_csv("ratings.csv")
    table.select("user", "item").gather_every(40).write_csv("pairs.csv")
    genres = ["Comedy", "Drama", "Action|Sci-Fi", "Comedy|Romance", "Horror"]
    films = [(i, f"Film {i} ({1970 + i % 40})", genres[i % 5]) for i in range(1, 201)]
    pl.DataFrame(films, ["movieId", "title", "genres"], orient="row").write_csv("movies.csv")


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_examples_run_and_its_links_lead_somewhere(page, example_files, ptree_cli):
    text, names = (ROOT / "docs" / page).read_text(encoding="utf-8"), {}
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", text, re.S | re.M):
        if language == "python":
            exec(compile(code, page, "exec"), names)
        elif all(map(is_plain_command, lines := code.replace("\\\n", "").splitlines())):
            for line in lines:
                outcome = ptree_cli(*shlex.split(line, comments=True)[1:])
                assert outcome.code == 0, f"{line}\n{outcome.err}"
        else:
            ptree = f'ptree() {{ {shlex.quote(sys.executable)} -m ptree "$@"; }}\n'
            subprocess.run(["bash", "-euc", ptree + code], check=True)
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
        assert (ROOT / "docs" / target).exists(), target


def is_plain_command(line):
    """One that needs no shell, and so can run in this process, which is far quicker."""
    unquoted = re.sub(r"'[^']*'|\"[^\"]*\"|#.*", "", line)
    return line.startswith("ptree ") and not re.search(r"[|<>&;$*]", unquoted)


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_notebook_runs(name, tmp_path):
    notebook = nbformat.read(ROOT / "notebooks" / name, as_version=4)
    nbclient.execute(notebook, cwd=str(tmp_path))
    assert any(cell.get("outputs") for cell in notebook.cells)
