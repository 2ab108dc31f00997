import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from VesselStatLib.stages.distributions import Exponential, Gaussian, Rayleigh, Uniform
from VesselStatLib.stages.mixture import Histogram, Mixture, Term, fit_mixture


def exact_histogram(edges, *parts):
    return Histogram(edges, np.rint(1e8 * sum(weight * np.diff(law.cdf(edges)) for weight, law in parts)))


def lu_terms(rate_1, rate_2, mean, sd, weights=(0.7, 0.25, 0.05)):
    laws = Exponential(rate_1), Exponential(rate_2), Gaussian(mean, sd)
    return tuple(map(Term, "abc", weights, laws))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (Exponential(0.4), stats.expon(scale=2.5)),
        (Gaussian(3, 2), stats.norm(3, 2)),
        (Rayleigh(1.5), stats.rayleigh(scale=1.5)),
        (Uniform(1, 6.5), stats.uniform(1, 5.5)),
    ],
)
def test_distributions_agree_with_scipy(ours, theirs):
    edges = np.linspace(-2.1, 9, 13)
    assert np.exp(ours.log_density(edges)) == pytest.approx(theirs.pdf(edges))
    assert np.exp(ours.log_mass(edges[:-1], edges[1:])) == pytest.approx(np.diff(theirs.cdf(edges)))
    assert ours.mean == pytest.approx(theirs.mean())


def test_far_tails_keep_their_digits():
    mass = Gaussian(0, 1).log_mass(np.array([100.0, -101]), np.array([101.0, -100]))
    assert mass == pytest.approx(stats.norm.logsf(100))


@pytest.mark.parametrize("bins", [40, 400])
def test_em_recovers_the_truth_even_from_bins_wider_than_a_term(bins):
    parts = (0.8, stats.expon(scale=2)), (0.19, stats.expon(scale=12)), (0.01, stats.norm(120, 15))
    mixture = fit_mixture(exact_histogram(np.linspace(0, 200, bins + 1), *parts), lu_terms(1, 0.03, 150, 30))
    first, second, vessels = (term.distribution for term in mixture.terms)
    assert (first.mean, second.mean, vessels.mean, vessels.sd) == pytest.approx((2, 12, 120, 15), rel=0.01)
    assert [term.weight for term in mixture.terms] == pytest.approx([0.8, 0.19, 0.01], rel=0.01)
    assert mixture.converged
    assert mixture.error < 1e-3


def test_em_fits_rayleigh_and_uniform_terms_and_holds_fixed_ones():
    parts = (0.5, stats.rayleigh(scale=8)), (0.45, stats.norm(50, 6)), (0.05, stats.uniform(0, 200))
    start = [Term("a", 1, Rayleigh(20)), Term("b", 1, Gaussian(50, 6.1), True), Term("c", 1, Uniform(0, 200))]
    mixture = fit_mixture(exact_histogram(np.linspace(0, 200, 21), *parts), start)
    assert mixture.terms[0].distribution.sigma == pytest.approx(8, rel=0.01)
    assert mixture.terms[1].distribution == Gaussian(50, 6.1)
    assert [term.weight for term in mixture.terms] == pytest.approx([0.5, 0.45, 0.05], rel=0.01)


def test_the_cut_is_where_the_weighted_densities_cross():
    terms = Term("a", 0.9, Gaussian(10, 4)), Term("b", 0.1, Gaussian(30, 4))
    mixture = Mixture(Histogram(np.linspace(0, 50, 26), np.ones(25)), terms)
    for shift in (-2, 0, 3):
        assert mixture.threshold(shift) == pytest.approx(20 + 16 * (np.log(9) - shift) / 20)
    assert mixture.log_odds(20) == pytest.approx(mixture.prior_log_odds)
    assert mixture.threshold(-1000) == np.inf
    assert mixture.threshold(1000) == 0


def test_the_strongest_values_stay_vessel_although_an_exponential_outlasts_the_gaussian():
    mixture = Mixture(Histogram(np.linspace(0, 300, 101), np.ones(100)), lu_terms(1, 0.1, 80, 10))
    assert 0.25 * stats.expon(scale=10).pdf(300) > 0.05 * stats.norm(80, 10).pdf(300)
    assert 40 < mixture.threshold() < 80
    assert mixture.log_odds(300) > 0


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.sampled_from([0, 0, 1, 7, 10**7]), min_size=1, max_size=12).filter(any))
def test_any_histogram_gives_a_finite_fit_and_a_monotonic_decision(counts):
    histogram = Histogram(np.linspace(0, 100, len(counts) + 1), np.array(counts))
    with np.errstate(all="raise", under="ignore"):
        mixture = fit_mixture(histogram, lu_terms(1, 0.1, 80, 10))
        fit = mixture.as_fit("x", mixture.threshold())
    assert sum(component.weight for component in fit.components) == pytest.approx(1)
    assert np.isfinite(fit.total).all()
    assert 0 <= fit.error <= 1
    assert (np.diff(mixture.log_odds(np.linspace(-5, 105, 200))) >= 0).all()
    assert mixture.threshold(1) <= mixture.threshold() <= mixture.threshold(-1)
