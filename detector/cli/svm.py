"""`detector svm`: LIBSVM's three programs for C-SVC, with their flags, defaults and files."""

import logging
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperCommand

from detector.cli.messages import reporting, say
from detector.errors import DetectorError, SettingsError
from detector.io.destinations import FileType, check_destinations
from detector.runtime.files import write_atomically

app = typer.Typer(
    help="Train, predict and scale with LIBSVM's flags and files.", no_args_is_help=True
)

_MODEL = FileType("a LIBSVM model", rb"svm_type ")
_PREDICTIONS = FileType("a list of predictions", rb"(labels )?[-+.\de\s]+\Z")
_RANGES = FileType("a file of ranges", rb"[xy]\s+-?\d")
_SVM_TYPES = ("C-SVC", "nu-SVC", "one-class SVM", "epsilon-SVR", "nu-SVR")
_KERNELS = ("linear", "poly", "gaussian", "sigmoid", "precomputed")

Data = Annotated[Path, Argument(help="A LIBSVM data file.")]
Probability = Annotated[int, Option("-b", min=0, max=1, help="1 for probability estimates.")]
Quiet = Annotated[bool, Option("-q", help="Print no summary.")]
Jobs = Annotated[int | None, Option("--jobs", help="Threads.", show_default="every core")]


class _WithClassWeights(TyperCommand):
    """LIBSVM writes the label inside the flag: `-w-1 5` becomes `-w -1=5`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words, rewritten = iter(args), []
        for word in words:
            match = re.fullmatch(r"-w([+-]?[0-9]+)", word)
            rewritten += ["-w", f"{match[1]}={next(words, '')}"] if match else [word]
        return super().parse_args(ctx, rewritten)


@app.command(cls=_WithClassWeights, context_settings={"help_option_names": ["--help"]})
def train(
    data: Data,
    model: Annotated[Path | None, Argument(show_default="DATA's name + .model")] = None,
    svm_type: Annotated[int, Option("-s", min=0, max=4, help="0 is C-SVC, the only type.")] = 0,
    kernel: Annotated[
        int, Option("-t", min=0, max=4, help="0 linear, 1 polynomial, 2 Gaussian, 3 sigmoid.")
    ] = 2,
    degree: Annotated[int, Option("-d", help="The polynomial's degree.")] = 3,
    gamma: Annotated[float, Option("-g", help="The kernel's γ.", show_default="1 / features")] = 0,
    coef0: Annotated[float, Option("-r", help="The kernel's constant term.")] = 0,
    cost: Annotated[float, Option("-c", help="C; inf asks for a hard margin.")] = 1,
    cache: Annotated[float, Option("-m", help="Megabytes of kernel cache.")] = 100,
    tolerance: Annotated[float, Option("-e", help="The stopping tolerance.")] = 0.001,
    shrinking: Annotated[int, Option("-h", min=0, max=1, help="1 to use shrinking.")] = 1,
    probability: Probability = 0,
    weights: Annotated[
        list[str] | None, Option("-w", metavar="N WEIGHT", help="-wN WEIGHT scales class N's C.")
    ] = None,
    folds: Annotated[
        int | None, Option("-v", help="Cross-validate in this many folds; write no model.")
    ] = None,
    quiet: Quiet = False,
    jobs: Jobs = None,
    max_iter: Annotated[
        int, Option(help="SMO steps for each pair of classes.", show_default="until it stalls")
    ] = -1,
) -> None:
    """Train a classifier, as svm-train does."""
    if svm_type:
        raise SettingsError(
            f"-s {svm_type} is {_SVM_TYPES[svm_type]}; only C-SVC, -s 0, is offered."
        )
    if _KERNELS[kernel] == "precomputed":
        raise SettingsError("-t 4 is a precomputed kernel, which is not offered; give 0 to 3.")
    class_weight: dict[int, float] = {}
    for label, weight in map(_class_weight, weights or []):  # in LIBSVM, repeats multiply
        class_weight[label] = class_weight.get(label, 1) * weight
    model = model or Path(f"{data.name}.model")
    if folds is None:
        check_destinations([model], [data], _MODEL)

    from detector.svm.libsvm import tools
    from detector.svm.libsvm.data import read_data
    from detector.svm.libsvm.model import write_model
    from detector.svm.svc import SVC

    rows, labels = read_data(data, whole_labels=True)
    if labels.min() == labels.max():
        raise DetectorError(f"{data} has only one class, {labels[0]:.0f}; it needs two or more.")
    for label in sorted(set(class_weight) - set(labels)):
        say(f"Warning: -w{label} has no effect, since {data} has no such class.")
    settings = SVC(
        C=cost,
        kernel=_KERNELS[kernel],
        gamma=gamma or 1 / max(1, rows.shape[1] - 1),
        degree=degree,
        coef0=coef0,
        class_weight=class_weight,
        tol=tolerance,
        cache_size=cache,
        shrinking=bool(shrinking),
        max_iter=max_iter,
        probability=bool(probability),
        n_jobs=jobs,
    )
    # Here a long fit has no other sign of life.
    logging.getLogger("detector.svm.smo").setLevel(logging.NOTSET if quiet else logging.DEBUG)
    with reporting(quiet):
        if folds is not None:
            accuracy = tools.cross_validate(settings, rows, labels, folds)
            typer.echo(f"Cross Validation Accuracy = {100 * accuracy:g}%")
            return
        machine, svc = tools.train(settings, rows, labels)
    write_model(machine, model)
    if not quiet:
        for steps, dual, bias in zip(svc.n_iter_, svc.dual_objective_, machine.biases, strict=True):
            say(f"#iter = {steps}, obj = {-dual:f}, rho = {-bias:f}")
        say(f"Total nSV = {len(svc.support_)}")


@app.command()
def predict(
    data: Data,
    model: Annotated[Path, Argument(help="A model from `train` or from svm-train.")],
    output: Annotated[Path, Argument(help="Where to write a label for each example.")],
    probability: Probability = 0,
    quiet: Quiet = False,
    jobs: Jobs = None,
) -> None:
    """Label examples and print the accuracy, as svm-predict does."""
    from detector.svm.libsvm import tools
    from detector.svm.libsvm.data import read_data
    from detector.svm.libsvm.model import read_model
    from detector.svm.libsvm.text import exact

    check_destinations([output], [data, model], _PREDICTIONS)
    machine = read_model(model)
    if probability and machine.sigmoids is None:
        raise DetectorError(f"{model} gives no probabilities. Train it with -b 1.")
    rows, labels = read_data(data)
    predicted, probabilities = tools.predict(machine, rows, bool(probability), jobs)
    with write_atomically(output) as stream:
        if probability:
            stream.write(f"labels {exact(machine.labels)}\n".encode())
        for label, shares in zip(predicted, probabilities, strict=True):
            stream.write(f"{label}{''.join(f' {share:g}' for share in shares)}\n".encode())
    if not quiet:
        correct, total = (predicted == labels).sum(), len(labels)
        typer.echo(f"Accuracy = {100 * correct / total:g}% ({correct}/{total}) (classification)")


@app.command()
def scale(
    data: Data,
    lower: Annotated[float, Option("-l", help="What each feature's least value becomes.")] = -1,
    upper: Annotated[float, Option("-u", help="What its greatest value becomes.")] = 1,
    save: Annotated[Path | None, Option("-s", help="Save the ranges to this file.")] = None,
    restore: Annotated[Path | None, Option("-r", help="Use this file's ranges and limits.")] = None,
) -> None:
    """Print the data with each feature scaled, as svm-scale does."""
    from detector.svm.libsvm.data import read_data
    from detector.svm.libsvm.scaling import Ranges

    if save and restore:
        raise SettingsError("Give -s or -r, not both.")
    check_destinations([save], [data], _RANGES)
    rows, labels = read_data(data)
    ranges = Ranges.read(restore) if restore else Ranges.of(rows, lower, upper)
    if save:
        ranges.write(save)
    if restore and len(dropped := ranges.unlisted(rows)):
        say(
            f"Warning: {restore} has no range for {len(dropped)} of the features in {data}, "
            f"first of all {dropped[0]}. They are left out."
        )
    if ranges.lower and rows.nnz < rows.shape[0] * len(ranges.indices) / 2:
        say("Warning: scaling fills in this sparse data's zeros. With -l 0 they can stay.")
    sys.stdout.writelines(ranges.scaled_lines(rows, labels))


def _class_weight(setting: str) -> tuple[int, float]:
    label, _, weight = setting.partition("=")
    try:
        if 0 < float(weight) < float("inf"):
            return int(label), float(weight)
    except ValueError:
        pass
    raise SettingsError(f"Cannot use -w{label} {weight}. Give a label and a weight above 0: -w1 5.")
