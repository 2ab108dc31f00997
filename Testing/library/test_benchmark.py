import numpy as np
import pytest
import SimpleITK as sitk
from scipy import stats
from scipy.optimize import brentq
from skimage.filters import threshold_otsu

import VesselStatLib as vs
from VesselStatLib import baselines, benchmark
from VesselStatLib.phantoms.shapes import Tube, render
from VesselStatLib.scan import Scan
from VesselStatLib.stages.mixture import Histogram

PAPERS = ("mixture-mrf", "otsu-ensemble")


@pytest.mark.parametrize(
    ("baseline", "parts"),
    [
        (
            baselines.wilson_noble,
            [(0.4, stats.norm(40, 8)), (0.57, stats.norm(110, 15)), (0.03, stats.uniform(0, 500))],
        ),
        (
            baselines.zhou,
            [
                (0.3, stats.rayleigh(scale=15)),
                (0.3, stats.norm(80, 12)),
                (0.38, stats.norm(130, 14)),
                (0.02, stats.norm(300, 50)),
            ],
        ),
    ],
)
def test_each_mixture_finds_the_bayes_threshold_of_its_own_model(baseline, parts):
    edges = np.linspace(0, 500, 257)
    counts = np.rint(1e7 * sum(weight * np.diff(law.cdf(edges)) for weight, law in parts))
    *background, (share, vessels) = parts
    bayes = brentq(lambda x: share * vessels.pdf(x) - sum(w * law.pdf(x) for w, law in background), 130, 300)
    assert baseline(Histogram(edges, counts)) == pytest.approx(bayes, abs=0.5)


def test_global_otsu_agrees_with_scikit_image():
    image = np.random.default_rng(0).gamma(3, 20, (60, 60)).clip(0, 255).astype(np.uint8)
    image[0, :2] = 0, 255  # so that both have a bin for each grey level
    mask = baselines.segment_by(baselines.global_otsu, Scan.checked(image, (1, 1)))
    assert np.array_equal(mask[0], image > threshold_otsu(image))


@pytest.mark.parametrize("baseline", baselines.BASELINES.values())
def test_baselines_take_flat_and_two_level_images(baseline):
    line = np.eye(100)
    assert not baselines.segment_by(baseline, Scan.checked(0 * line, (1, 1))).any()
    assert np.array_equal(baselines.segment_by(baseline, Scan.checked(-line, (1, 1)), dark=True)[0], line)


def write_case(folder, **arrays):
    folder.mkdir()
    for name, array in arrays.items():
        sitk.WriteImage(sitk.GetImageFromArray(array.astype(np.int16)), folder / f"{name}.nii.gz")


@pytest.fixture(scope="module")
def two_tubes():
    truth = render((24, 48, 40), (1, 1, 1), [Tube([(10, y, -3), (14, y + 2, 45)], 3) for y in (11, 35)])[1]
    first = np.zeros(truth.shape, bool)
    first[:, :24] = True
    return np.random.default_rng(0).normal(100 + 300 * truth, 10), truth, first


def test_a_folder_is_scored_by_its_conventions(tmp_path, two_tubes):
    image, truth, first = two_tubes
    write_case(tmp_path / "whole_1", image=image, label=truth)
    write_case(tmp_path / "whole_2", image=image, label=truth & first)
    write_case(tmp_path / "scored", image=image, label=truth & first, scored=first)
    write_case(
        tmp_path / "masked", image=image + 5000 * np.roll(truth & ~first, 5, 0), label=truth, mask=first
    )
    write_case(tmp_path / "dark", image=-image, label=truth)
    (tmp_path / "dark" / "case.json").write_text('{"dark": true}', encoding="utf-8-sig")
    write_case(tmp_path / "unlabelled", image=image)
    fractions = []
    rows = benchmark.run(
        tmp_path, methods=PAPERS, progress=lambda fraction, stage: fractions.append(fraction)
    )
    assert len(rows) == 5 * 5
    for row in rows:
        assert row.dice == pytest.approx(2 / 3 if row.case == "whole_2" else 1, abs=0.06), row
    assert np.diff(fractions).min() > -1e-9
    header, _, *lines = (line.strip("| ").split(" | ") for line in benchmark.format_table(rows).splitlines())
    assert header[2:] == [*PAPERS, *baselines.BASELINES]
    assert [line[:2] for line in lines] == [["dark", "1"], ["masked", "1"], ["scored", "1"], ["whole", "2"]]
    assert lines[-1][header.index("Global Otsu")] == "0.83 / 0.83"


def test_a_name_stays_text_in_the_table():
    assert r"| a\|\<b> | 1 | 0.50 / 0.25 |" in benchmark.format_table(
        [benchmark.Row("a|<b>", "m", 0.5, 0.25)]
    )


def test_faults_in_the_folder_are_named(tmp_path, two_tubes):
    def fault(folder=tmp_path):
        with pytest.raises(vs.VesselStatError) as caught:
            benchmark.run(folder, methods=())
        return str(caught.value)

    assert "not a folder" in fault(tmp_path / "missing")
    assert "no cases" in fault()
    write_case(tmp_path / "b", image=two_tubes[0], label=two_tubes[1])
    for text, cause in (("{dark", "JSON"), ("[]", "an object"), ('{"dark": "no"}', "true or false")):
        (tmp_path / "b" / "case.json").write_text(text)
        assert cause in fault()
    write_case(tmp_path / "a", label=two_tubes[1])
    assert fault().startswith("case a:")
    assert "no scan" in fault()
