"""The commands that make and test models."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ray_ser.cli.score import AsrModel, CustomerChannel, Language, Model, RawFormat, Workers
from ray_ser.cli.sharing import sharing
from ray_ser.config import Asr, ScoreOptions
from ray_ser.errors import UsageError

if TYPE_CHECKING:
    from ray_ser.distributed.training import RayRunner
    from ray_ser.models.card import ModelCard
    from ray_ser.training.options import TrainOptions

Data = Annotated[list[str], Argument(metavar="DATA...", help="Labelled manifests, shards or folders.")]
ModelOut = Annotated[str, Option(help="The folder or URL for the new model.")]
RecipeOption = Annotated[
    str | None, Option(help="default, reconstruction, two-stage, cnn-blstm, vgg or cnn-lstm.")
]
AsrOption = Annotated[
    Asr | None, Option(help="What transcribes clips that have no `text`. Default: the recipe's.")
]
Encoder = Annotated[str | None, Option(help="tiny, base, small, or any Whisper checkpoint. Default: base.")]
Depth = Annotated[
    int | None, Option(min=1, help="How many encoder layers run. Default: 3 of base, else two thirds.")
]
Epochs = Annotated[int | None, Option(min=1, help="Default: the recipe's.")]
Copies = Annotated[int | None, Option(min=0, help="Augmented copies of each clip. Default: the recipe's.")]
Relabel = Annotated[
    list[str] | None, Option(metavar="OLD=NEW", help="Rename a label in the data; OLD= leaves its rows out.")
]
Seed = Annotated[int, Option(min=0, help="Picks the validation speakers and the starting weights.")]
Cache = Annotated[
    str | None,
    Option(help="Where features and checkpoints go. Default: ~/.cache/ray-ser, or beside a remote --out."),
]


@dataclass(frozen=True)
class _Setup:
    """The options of every command that extracts features. Most are named as the fields of TrainOptions."""

    asr: AsrOption = None
    asr_model: AsrModel = None
    copies: Copies = None
    relabel: Relabel = None
    seed: Seed = 0
    cache: Cache = None
    workers: Workers = None

    def prepare(self, out: str, trainers: int | None = None) -> tuple[TrainOptions, RayRunner]:
        from ray_ser.distributed.training import RayRunner
        from ray_ser.storage.filesystem import absolute
        from ray_ser.training.feature_plan import default_cache
        from ray_ser.training.options import TrainOptions

        pairs = [[side.strip().lower() for side in pair.split("=")] for pair in self.relabel or ()]
        if any(len(pair) != 2 for pair in pairs):
            raise UsageError("--relabel takes OLD=NEW, as in bored=neutral")
        given: dict[str, Any] = vars(self) | {"relabel": dict(pairs)}
        options = TrainOptions(**{f.name: given[f.name] for f in fields(TrainOptions) if f.name in given})
        return options, RayRunner(absolute(self.cache or default_cache(out)), _tell, self.workers, trainers)


@dataclass(frozen=True)
class _RecipeSetup(_Setup):
    recipe: RecipeOption = None
    language: Language = None
    encoder: Encoder = None
    depth: Depth = None
    epochs: Epochs = None


@sharing(_RecipeSetup)
def train(
    setup: _RecipeSetup,
    data: Data,
    out: ModelOut,
    start_from: Annotated[
        str | None, Option("--from", help="Adapt this model, or `starter`, if held-out callers gain by it.")
    ] = None,
    trainers: Annotated[
        int | None, Option(min=1, help="Ray Train workers. Default: one per GPU up to 4, else 1.")
    ] = None,
) -> None:
    """Train a model on labelled audio and text."""
    options, runner = setup.prepare(out, trainers)
    from ray_ser.training.train import train as run

    with runner:
        _announce(run(data, out, options, runner, start_from), out)


@sharing(_RecipeSetup)
def evaluate(
    setup: _RecipeSetup,
    data: Data,
    out: Annotated[str, Option(help="The folder or URL for metrics.json and the confusion matrices.")],
    model: Annotated[str | None, Option(help="Test this model, or `starter`.")] = None,
    against: Annotated[str | None, Option(help="Compare --model with this model, or `starter`.")] = None,
    telephone: Annotated[
        bool, Option("--telephone", help="Test through a simulated telephone line.")
    ] = False,
) -> None:
    """Test a model, or cross-validate a recipe on unseen speakers."""
    if (model is None) == (setup.recipe is None):
        raise UsageError("give either --model (`starter` names the built-in one) or --recipe")
    if against and not model:
        raise UsageError("--against compares two models, so it needs --model")
    options, runner = setup.prepare(out)
    from ray_ser.training.evaluate import evaluate_model, evaluate_recipe

    with runner:
        if model is None:
            metrics = evaluate_recipe(data, out, options, runner, telephone)
        else:
            metrics = evaluate_model(data, out, model, options, runner, telephone, against)
    for name, result in metrics["decisions"].items():
        low, high = result["ua_interval"]
        print(
            f"{name:<10}  UA {result['ua']:.1f} ({low:.1f} to {high:.1f})  WA {result['wa']:.1f}  "
            f"macro F1 {result['macro_f1']:.1f}  calibration error {result['calibration_error']:.1f}"
        )
    _print_recall(metrics, model or str(setup.recipe), against)
    if left_out := metrics.get("left_out"):
        counts = ", ".join(f"{count} {label}" for label, count in left_out.items())
        print(f"Left out, since the model lacks their labels: {counts}")
    print(f"Wrote {out}")


@sharing(_Setup)
def add_emotion(
    setup: _Setup,
    model: Annotated[str, Argument(metavar="MODEL", help="A model with a bank, or `starter`.")],
    label: Annotated[str, Argument(metavar="LABEL", help="The emotion to add or retrain.")],
    data: Data,
    out: ModelOut,
    latent_copies: Annotated[int, Option(min=0, help="Extra latent vectors to make for each real one.")] = 0,
) -> None:
    """Add or retrain one emotion, leaving every other weight as it is."""
    options, runner = setup.prepare(out)
    from ray_ser.training.add_emotion import add_emotion as run

    with runner:
        _announce(run(model, label, data, out, options, runner, latent_copies), out)


def calibrate(
    input: Annotated[str, Argument(metavar="INPUT", help="Ordinary, unlabelled calls of one site.")],
    out: ModelOut,
    model: Model = None,
    customer_channel: CustomerChannel = None,
    recordings: Annotated[int, Option(min=1, help="How many recordings to sample.")] = 200,
    raw_format: RawFormat = None,
) -> None:
    """Adapt a model to a site's lines and callers, without labels."""
    from ray_ser.training.calibrate import calibrate as run

    _announce(run(input, out, model, customer_channel, recordings, raw_format, _tell), out)


def download(model: Model = None, asr_model: AsrModel = None) -> None:
    """Fetch a model's pretrained parts, for offline use."""
    from ray_ser.models.store import describe_model
    from ray_ser.scoring.setup import prepare

    prepare(model, ScoreOptions(asr_model=asr_model))
    print(f"Ready for offline use: {', '.join(filter(None, [*describe_model(model).pretrained, asr_model]))}")


def _tell(line: str) -> None:
    print(line, flush=True)


def _print_recall(metrics: dict[str, Any], name: str, against: str | None) -> None:
    from ray_ser.training.comparison import recall_table

    if not against:
        own = metrics["decisions"][metrics["decision"]]
        clips = dict(zip(own["recall"], map(sum, own["confusion"]["counts"]), strict=True))
        print(recall_table(clips, [(name, own["recall"])]))
        return
    both = metrics["against"]
    print(recall_table(both["clips"], [(against, both["its_recall"]), (name, both["recall"])]))
    verdict = "no better than" if not both["sure"] else "better than" if both["gain"] > 0 else "worse than"
    chance = "" if both["sure"] else ", as far as these rows can tell"
    print(f"{name} is {verdict} {against}{chance}: {both['gain']:+.1f} points of UA")


def _announce(card: ModelCard, out: str) -> None:
    print(f"Wrote model {card.model_id} to {out}: {card.history[-1]}\nLabels: {', '.join(card.labels)}")


COMMANDS: list[Callable[..., None]] = [train, evaluate, add_emotion, calibrate, download]
