"""Checks CUDA against the CPU for scoring and for training, and times both. It downloads nothing.

Whisper has random weights, so the decoder is given fixed tokens to compare. Left to itself it spends its
whole budget of tokens, and so its time is good only for comparing the devices.
`--device cpu` runs the GPU's batched code in float32, which checks this script on a machine without one.
"""

import argparse
import copy
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
import soxr
import torch
from gpu_parts import WORDS, write_random_tagger, write_random_whisper
from torch import Tensor, nn

from ray_ser.asr.packing import pack
from ray_ser.asr.padding import Padding
from ray_ser.asr.transcriber import Utterance
from ray_ser.asr.whisper import WhisperTranscriber
from ray_ser.features.extractor import Extractor, Features
from ray_ser.features.text import TextFeatures, written_words
from ray_ser.models.catalogue import find_recipe
from ray_ser.models.model import EmotionModel
from ray_ser.models.network import Targets
from ray_ser.pretrained.arithmetic import GPU_FRAMES, Arithmetic
from ray_ser.pretrained.checkpoint import load_whisper
from ray_ser.pretrained.whisper_decoder import WhisperDecoder
from ray_ser.pretrained.whisper_encoder import WhisperEncoder
from ray_ser.records import SAMPLE_RATE, Example, Waveform, Word
from ray_ser.redaction.ner import Tagger
from ray_ser.training.feature_files import write_features
from ray_ser.training.feature_plan import CLEAN, FeatureFile
from ray_ser.training.feature_set import index_features
from ray_ser.training.fit import fit, plan_lesson
from ray_ser.training.options import TrainOptions
from ray_ser.training.team import Team

EXAMPLE = Path(__file__).parents[1] / "examples" / "call.wav"
RECIPES = "default", "reconstruction", "two-stage"
LABELS, SPEAKERS, PIECE_WIDTH = ("angry", "happy", "neutral", "sad"), 6, 64
TOLERANCE = 0.02
"""Relative. float16 and TF32 should stay within a few thousandths."""
STEPS = 6

Gaps = dict[str, float]


class OnDevice(Team):
    def __init__(self, device: str) -> None:
        super().__init__()
        self._device = torch.device(device)

    @property
    def device(self) -> torch.device:
        return self._device


def clips(count: int) -> list[Waveform]:
    samples, rate = soundfile.read(EXAMPLE, dtype="float32")
    mixed, rng = soxr.resample(samples.sum(1), rate, SAMPLE_RATE), np.random.default_rng(0)
    starts = rng.integers(len(mixed) - 4 * SAMPLE_RATE, size=count)
    return [mixed[start : start + rng.integers(SAMPLE_RATE, 4 * SAMPLE_RATE)] for start in starts]


def utterances(waveforms: list[Waveform]) -> list[Utterance]:
    """In windows of unequal length."""
    return [Utterance(int(number**0.5), 0, waveform) for number, waveform in enumerate(waveforms)]


def gap(expected: Tensor, found: Tensor) -> float:
    return float((found.cpu().float() - expected).norm() / expected.norm())


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - start


@torch.inference_mode()
def scoring_values(whisper: str, tagger: str, arithmetic: Arithmetic) -> dict[str, Tensor]:
    waveforms, starter, device = clips(9), EmotionModel.load(None).to(arithmetic.device), arithmetic.device
    features = Extractor(starter.card.features.changed(encoder=whisper), arithmetic).hear_all(waveforms)
    windows, source = list(pack(utterances(waveforms))), load_whisper(whisper)
    # Random weights have no clear sinks, so each arithmetic would choose others.
    layouts = list(map(Padding(WhisperEncoder(source, Arithmetic())).lay_out, windows))
    decoder = WhisperDecoder(source, [(3, 1), (5, 2)], arithmetic)
    encoded = list(Padding(WhisperEncoder(source, arithmetic)).encode(windows, layouts))
    memories = decoder.listen(encoded, [layout.last_bias for layout in layouts])
    for position in range(STEPS):
        rows = torch.arange(position * 2 // STEPS, len(windows), device=device)  # One finishes halfway.
        states, attention = decoder.step((rows * 997 + position) % WORDS, position, rows, memories)
    spread = torch.randn(8, 1, starter.card.acoustic_width, generator=torch.Generator().manual_seed(0))
    likely = list(map(Features, starter.network.standardise.restore(spread.to(device)).cpu().numpy()))
    words = written_words("3 1 4 1 5 9 2 6")
    return {
        "emotion features": torch.from_numpy(np.concatenate([own.acoustic for own in features])).float(),
        "the starter's scores": starter.log_probabilities(starter.outputs(likely)),
        "the text encoder": torch.from_numpy(TextFeatures(tagger, arithmetic)([words])[0][0]).float(),
        "the name tagger": torch.tensor(Tagger(tagger, arithmetic)([word.text for word in words])),
        "Whisper's encoder": torch.cat(encoded),
        "Whisper's logits": decoder.logits(states),
        "Whisper's attention": attention,
        "a token's probability": decoder.most_likely(states, torch.zeros(1, device=device))[1],
    }


def time_scoring(whisper: str, arithmetic: Arithmetic, count: int) -> str:
    waveforms = clips(count)
    extractor = Extractor(find_recipe("default").features.changed(encoder=whisper), arithmetic)
    transcriber = WhisperTranscriber(whisper, "en", arithmetic)
    works = {
        "emotion features": extractor.hear_all,
        "transcription": lambda own: list(transcriber.transcribe(utterances(own))),
    }
    for work in works.values():
        work(waveforms[:1])
    voice_s = sum(map(len, waveforms)) / SAMPLE_RATE
    return ", ".join(
        f"{name} {1000 * seconds(work, waveforms) / voice_s:.2f}" for name, work in works.items()
    )


def check_training(name: str, whisper: str, device: str, folder: Path) -> Gaps:
    """Fits the recipe on both, and compares the gradients of one model, since dropout's draws differ."""
    recipe, rng = TrainOptions(recipe=name, epochs=1).resolve(), np.random.default_rng(0)
    recipe = replace(recipe, bank=recipe.bank and recipe.bank.model_copy(update={"epochs": 1}))
    waveforms = [clip[: 2 * SAMPLE_RATE] for clip in clips(2 * len(LABELS) * SPEAKERS)]
    features = Extractor(recipe.features.changed(encoder=whisper), Arithmetic()).hear_all(waveforms)
    if recipe.features.text_encoder:
        pieces = rng.normal(size=(len(features), 5, PIECE_WIDTH)).astype(np.float16)
        features = [
            Features(own.acoustic, text, np.ones(5, "f")) for own, text in zip(features, pieces, strict=True)
        ]
    examples = [
        Example(str(row), LABELS[row % len(LABELS)], speaker=str(row // (2 * len(LABELS))))
        for row in range(len(features))
    ]
    location = str(folder / f"{name}.parquet")
    write_features(location, examples, [[Word(own.name, 0, 0, 1)] for own in examples], features)
    lesson = plan_lesson(index_features([FeatureFile(location, "random", CLEAN)]), recipe)
    model = fit(recipe, lesson, OnDevice(device))
    times = (f"{own} {seconds(fit, recipe, lesson, OnDevice(own)):.1f} s" for own in ("cpu", device))
    print(f"Fitting {name} for an epoch of {len(examples)} clips: {', '.join(times)}", flush=True)
    expected, found = (gradients(copy.deepcopy(model).to(own), features[:8]) for own in ("cpu", device))
    return {f"{name}'s gradients": gap(expected, found)}


def gradients(model: EmotionModel, features: list[Features]) -> Tensor:
    for layer in model.eval().modules():
        if isinstance(layer, nn.RNNBase):
            layer.train()  # cuDNN has no gradient otherwise.
    rows = torch.arange(len(features), device=model.device)
    targets = Targets(rows % len(LABELS), rows * 0, torch.ones(len(rows), device=model.device))
    model.zero_grad()
    model.network.losses(model.batch(features), targets).sum().backward()
    return torch.cat([own.grad.flatten() for own in model.network.parameters() if own.grad is not None])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--clips", type=int, default=200, help="how many to time scoring on")
    arguments = parser.parse_args()
    if arguments.device == "cuda" and not torch.cuda.is_available():
        raise SystemExit("torch finds no GPU; --device cpu checks the batched code alone")
    tried = Arithmetic.fastest() if arguments.device == "cuda" else Arithmetic(frames_at_once=GPU_FRAMES)
    with tempfile.TemporaryDirectory() as folder:
        whisper = write_random_whisper(Path(folder, "whisper"))
        tagger = write_random_tagger(Path(folder, "tagger"))
        expected, found = (scoring_values(whisper, tagger, own) for own in (Arithmetic(), tried))
        gaps = {name: gap(expected[name], found[name]) for name in expected}
        for title, arithmetic in (("the CPU", Arithmetic.on_cpu()), (f"batched, on {tried.device}", tried)):
            print(f"ms for a second of voice, {title}: {time_scoring(whisper, arithmetic, arguments.clips)}")
        for name in RECIPES:
            gaps |= check_training(name, whisper, arguments.device, Path(folder))
    for name, own in gaps.items():
        print(f"  {name:<28}{own:9.5f}")
    if wrong := [name for name, own in gaps.items() if not own <= TOLERANCE]:
        raise SystemExit(f"more than {TOLERANCE:.0%} from the CPU's: {', '.join(wrong)}")


if __name__ == "__main__":
    main()
