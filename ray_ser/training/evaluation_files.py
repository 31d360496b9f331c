"""What an evaluation leaves behind: metrics.json, the predictions and the confusion matrices."""

import io
import json
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ray_ser.config import Decision
from ray_ser.storage.filesystem import join, write_bytes
from ray_ser.training.accuracy import measure_accuracy, unweighted_accuracy

FORMAT_VERSION = 1


def write_evaluation(
    out: str, predictions: pd.DataFrame, default: Decision, facts: dict[str, Any]
) -> dict[str, Any]:
    """The top level of the metrics is the default decision's, pooled over folds."""
    decisions = {
        str(name): measure_accuracy(rows) for name, rows in predictions.groupby("decision", sort=False)
    }
    own = predictions[predictions.decision == default]
    metrics = {
        "format_version": FORMAT_VERSION,
        **{name: decisions[default][name] for name in ("ua", "wa", "macro_f1")},
        "decision": default,
        "rows": len(own),
        "speakers": own.speaker.nunique(),
        **facts,
        "folds": {
            name: {"ua": unweighted_accuracy(rows), "wa": 100 * (rows.emotion == rows.label).mean()}
            for name, rows in own.groupby("fold")
        },
        "decisions": decisions,
    }
    if "predicted_kind" in own:
        metrics["kinds"] = {
            kind: rows.value_counts().to_dict() for kind, rows in own.groupby("kind").predicted_kind
        }
    write_bytes(join(out, "predictions.parquet"), predictions.drop(columns="group").to_parquet(index=False))
    for name, decision in decisions.items():
        write_bytes(
            join(out, f"confusion-{name}.png"),
            _draw(f"{name}: UA {decision['ua']:.1f}%", **decision["confusion"]),
        )
    write_bytes(join(out, "metrics.json"), f"{json.dumps(metrics, indent=2)}\n".encode())
    return metrics


def _draw(title: str, labels: list[str], counts: list[list[int]]) -> bytes:
    shares = 100 * np.array(counts) / np.sum(counts, 1, keepdims=True)
    figure = Figure(figsize=(2 + 0.6 * len(labels), 1.8 + 0.6 * len(counts)), layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
    axes.set_xticks(range(len(labels)), labels, rotation=45, ha="right", parse_math=False)
    axes.set_yticks(range(len(counts)), labels[: len(counts)], parse_math=False)
    axes.set(title=title, xlabel="predicted, % of the row", ylabel="labelled")
    for (row, column), share in np.ndenumerate(shares):
        axes.text(
            column, row, f"{share:.0f}", ha="center", va="center", color="white" if share > 55 else "black"
        )
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=110)
    return file.getvalue()
