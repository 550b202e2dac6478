"""Checks of what answers a search: the models, the engine and the rerank server."""

import numpy as np
from msgspec.structs import replace

from es_plugin.opening import open_engine
from moocsearch.doctor.finding import Verdict
from moocsearch.installation import is_serving_only
from rerank_server.client import RemoteRelevance
from search_core.bundle import Bundle, model_folder
from search_core.errors import SkippedError
from search_core.inference.card import ADAPTED_KINDS, ModelCard
from search_core.inference.device import choose_device, gpu_fault, has_nvidia
from search_core.inference.network import Network, supports_bf16
from search_core.settings import Engine, Models, Rerank

_QUERY, _TEXT, _TOKENS = "violin", "String instruments", 16
#: Longer than a search waits, so that a slow moment is not taken for a dead server.
_RERANK_SECONDS = 5.0


def check_models(bundle: Bundle, wanted: Models) -> Verdict:
    manifest = bundle.manifest
    if manifest.pending:
        return "ok", "The bundle is an early one, and needs none."
    cards = [card for card in (manifest.embedder, manifest.query_encoder, manifest.cross_encoder) if card]
    for card in cards:
        if not _answers(bundle, card):
            return "fail", f'{card.name} gives no numbers here. Set models.precision to "f32" and index again.'
    built = {
        "embedder": manifest.embedder.name,
        "cross_encoder": manifest.cross_encoder.name if manifest.cross_encoder else "",
        "multilingual": manifest.multilingual.name if manifest.multilingual else "",
        "stemmer": manifest.stemmer,
    }
    changed = [name for name, value in built.items() if getattr(wanted, name) != value]
    expected = {kind for kind in ADAPTED_KINDS if wanted.adapter_of(wanted.name_of(kind))}
    adapted = {card.kind for card in cards if card.adapter == "shipped"}
    if not changed and adapted != expected - {card.kind for card in cards if card.adapter == "site"}:
        changed.append("choice of adapters")
    if wanted.precision != "auto" and not all(card.precision.startswith(wanted.precision) for card in cards):
        changed.append("precision")
    if changed:
        return "warn", f"The bundle was built with another {' and '.join(changed)}. Run `moocsearch index`."
    if any(card.precision.endswith("bf16") for card in cards) and not supports_bf16():
        return "warn", "They were tuned for bf16, which this processor lacks. Run `moocsearch index` here."
    return "ok", "Loaded and answered: " + ", ".join(card.label for card in cards) + "."


def check_device(wanted: Models) -> Verdict:
    if is_serving_only():
        return "ok", "This install only serves, which it does on the CPU."
    device = choose_device(wanted.device)
    in_use = f"index, refresh and the rerank server use {device}"
    if device == "cuda" or not has_nvidia():
        return "ok", f"{in_use}."
    if wanted.device == "cpu":
        return "ok", f"{in_use}, as models.device asks. An NVIDIA GPU or its driver is present and unused."
    return "warn", f"{in_use}, though an NVIDIA GPU or its driver is present. {gpu_fault()}"


def check_engine(bundle: Bundle, wanted: Engine) -> Verdict:
    open_engine(bundle, wanted)
    placement = bundle.manifest.cluster
    if set(wanted.urls) != set(placement.urls if placement else ()):
        return "warn", "The bundle was built for another engine than engine.urls names. Run `moocsearch index`."
    return "ok", f"{placement.index} is on {placement}." if placement else "The embedded index opens."


def check_rerank(settings: Rerank) -> Verdict:
    if not settings.url:
        return "ok", f"No server is set, so searches {'rerank in process' if settings.in_process else 'do not rerank'}."
    client = RemoteRelevance(replace(settings, timeout=max(settings.timeout, _RERANK_SECONDS)), 1.0)
    try:
        client.scores(_QUERY, [_TEXT], _TOKENS)
    except SkippedError as error:
        return "fail", f"{settings.url}: {error.__context__}. Start `moocsearch rerank-server`, or correct the URL."
    return "ok", f"{settings.url} scored a pair."


def _answers(bundle: Bundle, card: ModelCard) -> bool:
    network = Network.load(model_folder(bundle.folder, card.kind))
    return bool(np.isfinite(network.run([(_QUERY, _TEXT) if card.kind == "cross-encoder" else _QUERY], _TOKENS)).all())
