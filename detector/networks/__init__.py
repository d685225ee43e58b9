"""Pretrained networks that turn pixels into maps of floats."""

import os

# ONNX Runtime and Hugging Face's two clients report on their use unless told not to as they load.
os.environ.update(
    ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1", HF_XET_TELEMETRY_ENABLED="false"
)

FAST, ACCURATE = "fast", "accurate"  # the backbones that `building` puts together itself
