"""Pictures and charts as data URLs, so that the report is one file."""

import base64
import io
import json
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from PIL import Image

from drivecap.rendering.thumbnails import jpeg_url


def chart_url(figure: Figure, dpi: int = 160) -> str:
    """Return a chart as a PNG data URL."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=dpi)
    return f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def thumbnail(path: Path, side_px: int) -> str:
    """Return a picture as a JPEG data URL, at most `side_px` on its longest side."""
    with Image.open(path) as picture:
        return jpeg_url(picture, side_px)


def training_curves(checkpoints: pd.DataFrame) -> str:
    """Return a chart of each variant's loss and recall by epoch, as a PNG data URL."""
    titles = {
        "loss": "Training loss",
        "text_to_video/recall_at_1": "Recall@1, text to video",
        "video_to_text/recall_at_1": "Recall@1, video to text",
    }
    histories = {row.variant: pd.DataFrame(json.loads(row.history)) for row in checkpoints.itertuples()}
    titles = {name: title for name, title in titles.items() if any(name in h for h in histories.values())}
    figure = Figure(figsize=(3.4 * len(titles) + 1.2, 3), layout="constrained")
    for axes, (name, title) in zip(
        figure.subplots(1, len(titles), squeeze=False)[0], titles.items(), strict=True
    ):
        for number, (variant, history) in enumerate(histories.items()):
            if name in history:
                axes.plot(
                    history["epoch"], history[name], f"C{number}.-", label=variant, alpha=0.8, linewidth=1.2
                )
        axes.set(title=title, xlabel="epoch")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        axes.spines[["top", "right"]].set_visible(False)
        if name != "loss":
            axes.set_ylim(-0.03, 1.03)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    return chart_url(figure)
