"""A record binds a run to its tolerances and intervals, and a released one still serves."""

import shutil
from pathlib import Path

import pytest

from paperlib.paper.errors import RecordError, VerificationError
from paperlib.paper.notebook.launch import Launch
from paperlib.paper.records.manifest import Manifest
from paperlib.paper.records.store import Record, sha256


def declaring(play, tolerance):
    return [cell.replace("globals()", f"globals(), tolerance={tolerance}") for cell in play.cells]


def record(toy, play, cells):
    play(Launch(toy.build / "run", recording=True), cells=cells)
    Record.read(toy.build / "run").replace(toy.results / "toy")


def forge(toy, change):
    """Change a record and its hashes together, so that it still reads as whole."""
    stored = Record.read(toy.results / "toy")
    content, files = stored.manifest.model_dump(), dict(stored.files)
    change(content, files)
    content["tables"]["heights"]["sha256"] = sha256(files["heights"])
    Record(Manifest(**content), files).replace(toy.results / "toy")


@pytest.fixture
def released(toy):
    shutil.copytree(Path(__file__).parent / "formats/1", toy.results / "toy", dirs_exist_ok=True)
    return toy


@pytest.mark.parametrize(("tolerance", "width"), [({"height": 0.002}, 0.002), ({}, 0.0005)])
def test_a_declared_tolerance_replaces_the_spread_over_seeds(
    toy, play, monkeypatch, tolerance, width
):
    cells = declaring(play, tolerance)
    record(toy, play, cells)
    monkeypatch.setenv("TOY_SHIFT", str(0.9 * width))
    play(cells=cells)
    monkeypatch.setenv("TOY_SHIFT", str(1.1 * width))
    with pytest.raises(VerificationError, match=r"(?s)  height was.*heights.height \(seed=0\) was"):
        play(cells=cells)


def test_a_tolerance_that_was_edited_in_the_notebook_fails(toy, play):
    record(toy, play, declaring(play, {"height": 0.002}))
    with pytest.raises(VerificationError, match=r"height is 0.002 in the record, and 0.003 in the"):
        play(cells=declaring(play, {"height": 0.003}))


@pytest.mark.parametrize("tolerance", [None, {"height": "1%"}])
def test_a_cited_value_that_was_forged_with_a_wide_tolerance_fails(toy, play, tolerance):
    record(toy, play, declaring(play, tolerance))
    forge(toy, lambda content, _: content["values"]["height"].update(value=0.9, tolerance=2.0))
    with pytest.raises(VerificationError, match="tolerance of height is 2 in the record"):
        play(cells=declaring(play, tolerance))


@pytest.mark.parametrize("version", [1, 2])
def test_a_table_that_was_forged_with_a_wide_tolerance_fails(toy, play, version):
    def change(content, files):
        files["heights"] = files["heights"].replace(b",0.5", b",0.9")
        content["tables"]["heights"]["tolerance"] = {"height": 2.0}
        content["format_version"] = version

    forge(toy, change)
    with pytest.raises(VerificationError, match=r"heights.height \(seed=\d\) was 0.9"):
        play()


def test_calling_a_record_format_1_does_not_lift_a_declaring_notebooks_checks(toy, play):
    record(toy, play, declaring(play, {}))
    forge(toy, lambda content, _: content.update(format_version=1))
    with pytest.raises(RecordError, match=r"format 1.*paperlib record toy`"):
        play(cells=declaring(play, {}))


@pytest.mark.parametrize("interval", [(0.1, 0.9), None])
def test_a_moved_interval_fails(toy, play, interval):
    forge(toy, lambda content, _: content["values"]["height"].update(interval=interval))
    with pytest.raises(VerificationError, match=r"interval of height was .*, and is now \[0.49"):
        play()


def test_a_status_may_flip_only_within_the_tolerance(toy, play, monkeypatch, tmp_path):
    toy.claims.write_text(toy.claims.read_text().replace("TALL: 1", "TALL: 0.507"))
    record(toy, play, play.cells)
    monkeypatch.setenv("TOY_SHIFT", "0.001")
    play(Launch(tmp_path / "run"))
    runs = (Manifest.read(each) for each in (toy.results / "toy", tmp_path / "run"))
    assert [run.claims["X1"].status for run in runs] == ["reproduced", "differs"]


def test_a_released_record_skips_the_checks_that_it_lacks_the_means_for(released, play):
    released.claims.write_text(released.claims.read_text().replace("TALL: 1", "TALL: 2"))
    assert play()["heights"].equals(play(recompute=False)["heights"])


@pytest.mark.parametrize("status", ["differs", "partly reproduced"])
def test_a_released_void_status_is_read_as_no_verdict(released, play, tmp_path, status):
    forge(released, lambda content, _: content["claims"]["X1"].update(status=status))
    with pytest.raises(VerificationError, match=f"was '{status}', and is now 'reproduced'"):
        play()
    released.claims.write_text(released.claims.read_text() + "    controls: height > TALL\n")
    play(Launch(tmp_path / "run"))
    assert Manifest.read(tmp_path / "run").claims["X1"].status == "no verdict"


def test_a_released_record_that_no_longer_verifies_says_why(released, play, monkeypatch):
    monkeypatch.setenv("TOY_SHIFT", "0.1")
    with pytest.raises(VerificationError, match=r"estimator has been corrected.*record again"):
        play()
