"""Transformer models: on torch where there is a GPU, and else exported once and run on OpenVINO without torch."""

import os

# OpenVINO and NNCF report usage as they are imported, so every import of them goes through this package.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
