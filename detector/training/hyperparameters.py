"""The numbers that set the accuracy and the cost of training, with what each buys.

`scripts/benchmark_accuracy.py --quick` measures a change. A number that only one algorithm
understands, such as the dense head's ridge, stands beside that algorithm.
"""

from typing import NamedTuple


class Effort(NamedTuple):
    """How much work the `effort` setting asks for."""

    positive_bytes: int  # for each template: few objects, and small windows, are copied more often
    jittered_windows: int  # for its box regressor
    components: int  # of a projected window; a model of few templates takes twice as many
    mined_share: float  # of the scenes, in the last round; each earlier round takes half as many
    mined_windows: int  # a round takes more than its share, up to this many windows
    held_out_objects: int  # further folds are held out until they have this many of a label
    refiner_examples: int  # that the box refiner learns from, at about a millisecond each


EFFORTS = {
    "quick": Effort(1_500_000, 600, 128, 0.15, 3_000_000, 20, 4000),
    "normal": Effort(6_000_000, 2000, 256, 0.5, 20_000_000, 80, 20_000),
    "thorough": Effort(18_000_000, 3000, 256, 1.0, 10**9, 1000, 60_000),
}


class DeepEffort(NamedTuple):
    """The same for a network. Each is a total over the images, and a small set takes less."""

    views: int  # of the images, as they are and augmented
    pixels: float  # that the fast backbone sees in those
    cells: int  # that the dense head learns from
    jittered: int  # boxes, for the regressor
    proposals: int  # for the classifiers, beside three for each object
    positives: int  # jittered, and as many near misses
    components: int  # of a projected box


DEEP_EFFORTS = {
    "quick": DeepEffort(200, 4e7, 40_000, 2500, 4000, 2000, 192),
    "normal": DeepEffort(900, 3e8, 180_000, 9000, 20_000, 6000, 384),
    "thorough": DeepEffort(2500, 9e8, 400_000, 16_000, 40_000, 10_000, 512),
}


class KindParameters(NamedTuple):
    """What differs between the kinds that slide. The defaults are the upright kind's."""

    peak_tolerance: float = 0.3  # halves the classifier's work
    crowded_peak_tolerance: float = 0.6  # the usual one would lose 1% of a crowd
    negative_iou: float = 0.3  # a window under this is a negative; more costs AP50
    jittered_factor: int = 1  # on the effort's windows for the box regressor
    most_jittered_copies: int = 16  # of one object
    window_cost: int = 1  # about what scanning a window costs, in upright ones
    mining_divisor: int = 1  # of the proposals that are classified, where each is warped
    validation_divisor: int = 1
    least_top_k: int = 100  # these cost less than the scan, and gain 0.005 of AP50
    crowd_percentile: int = 25  # of the objects' decisions; more for a rough generator


SLIDING = KindParameters()
ROTATED = KindParameters(
    peak_tolerance=0.15,  # regression brings neighbours to the same place
    crowded_peak_tolerance=0.15,
    jittered_factor=2,
    most_jittered_copies=32,
    window_cost=4,
    mining_divisor=3,
    validation_divisor=2,
    crowd_percentile=50,
)
CASCADE_STAGES = 2  # of box regression: one loses 0.02 to 0.04 of AP50, and a third gains nothing
HEAD_WEIGHT = 0.3  # of a dense head's decision: the SVM alone is 0.02 to 0.03 of AP50 behind

# Examples
MOST_COPIES = 16  # of one object, so that a small set trains quickly
FEWEST_NEGATIVES = 600  # in a round, so that a handful of objects still meets varied background
BLUR = 2.0  # copies lose up to this factor of resolution, as small objects do
TILT = 3.0  # degrees of standard deviation
JITTER = 0.3  # of a cell, and of a pyramid step; but at least a pixel
LATENT_IOU = 0.7  # with an object's ideal window, for a scanned window to be a positive

# Crops. Each of these takes about a point off the miss rate on people, at 1e-4 false alarms.
CROP_CONTEXT = 2  # cells on each side of the object, where the margin has room; not one
CROP_POSITIVE_FACTOR = 4  # on the effort's bytes of positives, where scenes give the negatives
MOSAICS, MOSAICS_BESIDE_SCENES = 96, 16  # with none, half objects cost 0.05 of AP50 in whole images

# The kernel SVM
SVM_TOLERANCE = 0.15  # of the margin: stopping early saves time and support vectors
PRUNED_WEIGHT = 0.05  # of the multipliers' sum: so many vectors are dropped, for a quicker model

# The box refiner
FEWEST_REFINED_BOXES = 20  # with fewer, held-out images cannot tell whether it helps
REFINER_EXAMPLES_PER_BOX = 100  # at most, so that a small set trains quickly
REFINER_RATE = 0.005
REFINER_STRENGTHS = (0.4, 0.7, 1.0)  # a part of its shift is better where boxes are already good
QUALITY_PENALTY = 15.0  # on the spread of a box's sides; it gains 0.005 of mAP

# The race between methods. A handicap is the mAP50-95 that a slower method must gain on HOG.
# Chance alone moves a trial by about 0.02.
HANDICAPS = {"HOG": 0.0, "rotated": 0.01, "fast": 0.03, "accurate": 0.055}
HARD_MEAN_AP = 0.4  # below this, a trial understates every gap, so handicaps shrink in proportion
NO_ANGLES_HANDICAP = 0.15  # on upright HOG, where angles are wanted
SECOND_METHOD_HANDICAP = 0.04  # for a label to leave the others: each method scans the image anew
GOOD_AP50, FAILED_AP50 = 0.95, 0.6  # above one nothing more is tried; below the other, everything
LIGHT_NETWORK_SLACK = 0.03  # of mAP: where it is further behind HOG, a heavy one is not tried

# Choices between recipes: see `selection.is_better`
LEAST_GAIN = 0.01  # of average precision
STANDARD_ERRORS = 2.0
MIRROR_BIAS = 0.3  # of precision: with half the positives, a linear SVM has a wider margin
TRIAL_BIAS = 0.03  # of recall: a trial has few examples, which flatters the smaller windows

# Pruning
MISSED_PERCENT = 1.0  # of held-out objects, at the generator's threshold; with less, a few decide
THRESHOLD_ROOM = 0.2  # below that, since the final generator is not the one that was validated
DENSE_THRESHOLDS = (-0.35, 0.2)  # the range of a dense head's: chances of a tenth and a quarter
TOP_K_LOSS = 0.005  # of average precision
TOP_K_ROOM = 1.5  # times the rank that keeps the rest
