"""What every command shares."""

import os

import pytest


@pytest.mark.parametrize(
    ("line", "offered"),
    [("rec", ["recommend"]), ("predict --eng", ["--engine"]), ("train -m svd", ["svd", "svd++"])],
)
def test_the_shell_completes(ptree_cli, monkeypatch, line, offered):
    monkeypatch.setenv("_PTREE_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", f"ptree {line}")
    monkeypatch.setenv("COMP_CWORD", str(len(line.split())))
    assert ptree_cli().out.split() == offered


def test_an_output_that_cannot_be_written_is_refused_before_any_work(
    ptree_cli, monkeypatch, tmp_path
):
    assert "there is no folder" in ptree_cli("train", "absent.csv", "-o", tmp_path / "a/b").err
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write anywhere
    assert "read-only" in ptree_cli("train", "absent.csv", "-o", tmp_path / "model").err


def test_a_model_file_may_have_its_models_name(ptree_cli, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "r.csv").write_text("user,item,rating\n1,1,5\n2,1,3\n")
    assert [ptree_cli("train", "r.csv", "-m", "mean", "-o", "mean").code for _ in range(2)] == [
        0,
        0,
    ]
