"""Proposal generators: the cheap first stage, which says where the classifier should look."""

from detector.model.proposals.dense import Dense
from detector.model.proposals.kernel_ridge import KernelRidge
from detector.model.proposals.rotated import Rotated
from detector.model.proposals.sliding import Sliding

# The kinds that a model file may hold. Each has a twin in `training`.
Generator = Sliding | Rotated | Dense | KernelRidge
