"""The few metrics by which two evaluations are set side by side."""

from detector.evaluation.folders import FolderEvaluation
from detector.evaluation.whole_images import BoxEvaluation
from detector.wording import brief, decimal, percent, score_text, signed, span


def format_headlines(metrics: FolderEvaluation | BoxEvaluation) -> dict[str, str]:
    """Return each metric as text, by its name."""
    if isinstance(metrics, FolderEvaluation):
        return {
            "AUC": decimal(metrics.auc, 4),
            "Equal error rate": percent(metrics.equal_error_rate),
            "Threshold": score_text(metrics.threshold),
            "Detection rate": percent(metrics.detection_rate),
            "False positives per window": brief(metrics.false_alarm_rate),
        }
    return {
        "Objects": f"{metrics.objects:,}",
        "AP50": decimal(metrics.ap50),
        "mAP50-95": decimal(metrics.ap),
        "Threshold": span(metrics.thresholds.values()),
        "Recall": percent(metrics.recall),
        "Precision": percent(metrics.precision),
        "Exact counts": percent(metrics.exact_counts),
        "Count bias": signed(metrics.count_bias),
    }
