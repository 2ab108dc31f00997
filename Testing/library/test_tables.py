"""The columns of tables, and CSV files."""

import csv
import io
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import VesselStatLib as vs
from VesselStatLib import tables


def written(write, *arguments):
    file = io.StringIO(newline="")
    write(file, *arguments)
    return file.getvalue()


def test_a_branch_row_has_units_and_the_position_in_the_patient():
    tree = vs.measure(np.pad(np.ones((41, 5, 5)), 2), (0.5, 0.5, 0.5))
    to_lps = np.array([(0, 0, -1, 100), (0, 1, 0, 0), (1, 0, 0, -50), (0, 0, 0, 1)])
    (row,) = csv.DictReader(io.StringIO(written(tables.write_branches, tree, to_lps)))
    assert float(row["length_mm"]) == pytest.approx(20.5, rel=0.01)
    assert float(row["mean_radius_mm"]) == pytest.approx(2.5 / np.sqrt(np.pi), rel=0.01)
    assert float(row["tortuosity"]) == pytest.approx(1, abs=1e-3)
    assert [float(row[f"middle_{side}_mm"]) for side in "lps"] == pytest.approx((98, 2, -39), abs=0.3)


def test_an_empty_tree_gives_the_header_alone():
    text = written(tables.write_branches, vs.measure(np.zeros((4, 4)), (1, 1)))
    assert text.splitlines() == [",".join(column.key for column in tables.BRANCH_COLUMNS)]


@pytest.mark.parametrize("shape, key, size", [((4, 4, 4), "volume_mm3", 512), ((4, 4), "area_mm2", 64)])
def test_a_tree_has_a_volume_or_an_area(shape, key, size):
    tree = vs.measure(np.ones(shape), (2,) * len(shape))
    summary = {column.key: column.of(tree) for column in tables.tree_columns(tree)}
    assert (summary[key], summary["pieces"], summary["branches"]) == (size, 1, 1)


def test_the_error_ratio_is_shown_in_per_cent():
    scores = vs.evaluate(np.eye(10), np.zeros((10, 10)), (1, 1))
    assert {column.heading: column.of(scores) for column in tables.SCORE_COLUMNS}["Error ratio (%)"] == 10


def test_cells():
    values = (None, np.nan, -1.5, np.int64(12345678), np.float32(0.1), "=1+1", "a-b", "脳 é")
    assert list(map(tables.cell, values)) == ["", "", "-1.5", "12345678", "0.1", "'=1+1", "a-b", "脳 é"]


@settings(derandomize=True, max_examples=300)
@given(st.text('=+-@＝;,\t\r\n" a', max_size=6))
def test_text_never_becomes_a_formula_however_the_file_is_split(text):
    content = written(tables.write_csv, ["name", text], [["x", text]])
    for delimiter in ",;\t":
        cells = [
            cell for row in csv.reader(io.StringIO(content, newline=""), delimiter=delimiter) for cell in row
        ]
        assert not any(re.match(r"\s*[-=+@＝]", cell) for cell in cells)
    assert list(csv.reader(io.StringIO(content, newline="")))[1][1].replace("'", "") == text


def test_the_manual_lists_every_column():
    manual = (Path(__file__).parents[2] / "docs" / "measurements.md").read_text(encoding="utf-8")
    columns = tables.BRANCH_COLUMNS + tables.POSITION_COLUMNS + tables.TREE_COLUMNS + tables.SCORE_COLUMNS
    assert [column.key for column in columns if f"`{column.key}`" not in manual] == []
