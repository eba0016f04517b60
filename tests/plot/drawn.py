"""Read back what a display drew."""

import numpy as np


def legend_labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def tick_labels(axis):
    return [text.get_text() for text in axis.get_ticklabels()]


def band_at(collection, x):
    """Return the lowest and highest point of a filled band above x."""
    vertices = np.concatenate([path.vertices for path in collection.get_paths()])
    heights = vertices[np.isclose(vertices[:, 0], x), 1]
    return heights.min(), heights.max()
