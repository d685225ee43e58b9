"""Model files: a header of `name values` lines, the line `SV`, and a line for each vector."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from detector.errors import ModelError
from detector.runtime.files import write_atomically
from detector.svm.kernels import MAX_DEGREE, Kernel
from detector.svm.libsvm.data import MAX_LABEL
from detector.svm.libsvm.text import FilePath, SparseRows, TextLine, exact, quoted, read_lines
from detector.svm.machine import MAX_CLASSES, Machine

_KERNELS = {"linear": "linear", "polynomial": "poly", "rbf": "gaussian", "sigmoid": "sigmoid"}
_PARAMETERS = {
    "linear": (),
    "poly": ("degree", "gamma", "coef0"),
    "gaussian": ("gamma",),
    "sigmoid": ("gamma", "coef0"),
}
_FIELDS = {"svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "total_sv"}
_FIELDS |= {"rho", "label", "probA", "probB", "nr_sv"}
_MAX_VECTORS = 2**31 - 1


def write_model(machine: Machine, path: FilePath) -> None:
    """Write a model whose labels are whole numbers. Column i of its vectors becomes index i."""
    kernel, vectors = machine.kernel, csr_array(machine.vectors)
    header = {
        "svm_type": "c_svc",
        "kernel_type": next(theirs for theirs, ours in _KERNELS.items() if ours == kernel.name),
        **{name: exact([getattr(kernel, name)]) for name in _PARAMETERS[kernel.name]},
        "nr_class": len(machine.labels),
        "total_sv": vectors.shape[0],
        "rho": exact(-machine.biases),
        "label": exact(machine.labels),
    }
    if machine.sigmoids is not None:
        header["probA"], header["probB"] = map(exact, machine.sigmoids.T)
    header["nr_sv"] = exact(machine.counts)
    with write_atomically(path) as stream:
        stream.writelines(f"{name} {value}\n".encode() for name, value in header.items())
        stream.write(b"SV\n")
        for row, coefficients in enumerate(machine.coefficients.T):
            span = slice(vectors.indptr[row], vectors.indptr[row + 1])
            entries = zip(vectors.indices[span], exact(vectors.data[span]).split(), strict=True)
            features = "".join(f"{index}:{value} " for index, value in entries)
            stream.write(f"{exact(coefficients)} {features}\n".encode())


def read_model(path: FilePath) -> Machine:
    lines = read_lines(path)
    header = _Header(path, lines)
    classes = header.wholes("nr_class", 1, 1, MAX_CLASSES)[0]
    pairs = classes * (classes - 1) // 2
    total = header.wholes("total_sv", 1, 0, _MAX_VECTORS)[0]
    counts = header.wholes("nr_sv", classes, 0, _MAX_VECTORS)
    if sum(counts) != total:
        raise header.lines["nr_sv"].error(f"nr_sv does not add up to total_sv, which is {total}.")
    labels = header.wholes("label", classes, -MAX_LABEL, MAX_LABEL)
    if len(set(labels)) < classes:
        raise header.lines["label"].error("a label occurs twice.")
    kernel, biases, sigmoids = header.kernel(), -header.numbers("rho", pairs), None
    if "probA" in header.lines or "probB" in header.lines:
        sigmoids = np.column_stack([header.numbers(name, pairs) for name in ("probA", "probB")])
    vectors, coefficients = _read_vectors(lines, classes)
    if vectors.shape[0] != total:
        raise ModelError(
            f"{path} has {vectors.shape[0]} support vectors, but its header says {total}. "
            "Copy or train it again."
        )
    return Machine(
        kernel, np.array(labels), np.array(counts), vectors, coefficients, biases, sigmoids
    )


def _read_vectors(lines: Iterator[TextLine], classes: int) -> tuple[csr_array, np.ndarray]:
    rows, coefficients = SparseRows(), []
    for line in lines:
        if len(line.words) < classes - 1:
            raise line.error(f"a support vector needs {classes - 1} coefficients.")
        coefficients.append([line.number(w, "a coefficient") for w in line.words[: classes - 1]])
        rows.add(line, line.words[classes - 1 :])
    return rows.matrix(), np.reshape(coefficients, (len(coefficients), classes - 1)).T


class _Header:
    """Takes the lines up to `SV`, and checks each field when it is asked for."""

    def __init__(self, path: FilePath, lines: Iterator[TextLine]) -> None:
        self.path = path
        self.lines: dict[str, TextLine] = {}
        for line in lines:
            name, *values = line.words
            if line.words == ["SV"]:
                self._values("svm_type", 1)
                return
            if name not in _FIELDS:
                raise line.error(f"{quoted(name)} does not belong in a LIBSVM model's header.")
            if name in self.lines:
                raise line.error(f"{name} occurs twice.")
            if name == "svm_type" and values != ["c_svc"]:
                raise line.error(
                    f"the SVM type is {quoted(' '.join(values))}; only c_svc is offered."
                )
            self.lines[name] = line
        raise ModelError(f"{path} is not a whole LIBSVM model: it has no SV line.")

    def kernel(self) -> Kernel:
        line, (name,) = self._values("kernel_type", 1)
        if name not in _KERNELS:
            raise line.error(
                f"the kernel is {quoted(name)}; only {', '.join(_KERNELS)} are offered."
            )
        needed = _PARAMETERS[_KERNELS[name]]
        gamma = float(self.numbers("gamma", 1)[0]) if "gamma" in needed else 1.0
        if gamma < 0:
            raise self.lines["gamma"].error("gamma is negative.")
        degree = self.wholes("degree", 1, 0, MAX_DEGREE)[0] if "degree" in needed else 3
        coef0 = float(self.numbers("coef0", 1)[0]) if "coef0" in needed else 0.0
        return Kernel(_KERNELS[name], gamma, degree, coef0)

    def numbers(self, name: str, count: int) -> np.ndarray:
        line, words = self._values(name, count)
        return np.array([line.number(word, f"a number for {name}") for word in words])

    def wholes(self, name: str, count: int, low: int, high: int) -> list[int]:
        line, words = self._values(name, count)
        return [line.whole(word, name, low, high) for word in words]

    def _values(self, name: str, count: int) -> tuple[TextLine, list[str]]:
        if name not in self.lines:
            raise ModelError(f"{self.path} is not a whole LIBSVM model: it has no {name} line.")
        line = self.lines[name]
        if len(line.words) != count + 1:
            raise line.error(f"{name} has {len(line.words) - 1} values, but needs {count}.")
        return line, line.words[1:]
