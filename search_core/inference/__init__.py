"""Transformer models on the CPU: exported once with torch, then run on OpenVINO without it."""

import os

# OpenVINO and NNCF report usage as they are imported, so every import of them goes through this package.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
