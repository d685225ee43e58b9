import numpy as np
import pytest
from msgspec.structs import astuple

from detector.model.calibration import Calibration
from detector.training.calibration import fit_calibration


def test_no_evidence_leaves_the_prior():
    assert astuple(fit_calibration(np.empty(0), np.empty(0, bool), Calibration())) == astuple(
        Calibration()
    )


def test_much_evidence_gives_the_true_curve():
    random = np.random.default_rng(0)
    decisions = random.normal(size=20_000)
    fitted = fit_calibration(
        decisions, random.random(20_000) < Calibration(2, -1).score(decisions), Calibration()
    )
    assert (fitted.slope, fitted.offset) == pytest.approx((2, -1), abs=0.1)


def test_scores_rise_even_when_the_evidence_is_backwards():
    decisions = np.linspace(-1, 1, 500)
    assert fit_calibration(decisions, decisions < 0, Calibration()).slope > 0
