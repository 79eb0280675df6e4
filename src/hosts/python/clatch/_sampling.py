"""Images read between their elements, and boxes in them."""

from clatch import _dtypes, _native
from clatch._calls import ShapeLike, compute, either, enumerator
from clatch._images import per_axis
from clatch._tensor import Array, Tensor

__all__ = ["pool_regions", "resize2d", "sample", "suppress_boxes"]


def resize2d(
    x: Array,
    /,
    size: ShapeLike,
    *,
    filter: str = "linear",
    antialias: bool = False,
    start: tuple[float, float] = (0, 0),
    step: tuple[float, float] = (0, 0),
    cubic_slope: float = -0.75,
    skips_outside: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """x[..., H, W] at another size, by a "nearest", "linear" or "cubic" filter.

    Output i lies at start + i * step. With a step of 0 the outer edges of both images meet.
    """
    height, width = per_axis("size", size, 2, 0)
    return compute(
        _native.resize2d,
        out,
        x,
        height=height,
        width=width,
        filter=enumerator("filter", filter),
        antialias=bool(antialias),
        start=tuple(start),
        step=tuple(step),
        cubic_slope=cubic_slope,
        skips_outside=bool(skips_outside),
    )


def sample(
    x: Array,
    points: Array,
    /,
    *,
    filter: str = "linear",
    padding: str = "constant",
    coordinates: str = "indices",
    out: Tensor | None = None,
) -> Tensor:
    """x[..., H, W] at points[..., 2], whose first coordinate is along W; likewise with 1 or 3.

    Coordinates are "indices", or go from -1 to 1 between the outer "centres" or "edges".
    """
    return compute(
        _native.sample,
        out,
        x,
        points,
        filter=enumerator("filter", filter),
        padding=enumerator("padding", padding, "pad"),
        coordinates=enumerator("coordinates", coordinates),
    )


def pool_regions(
    x: Array,
    boxes: Array,
    images: Array,
    /,
    size: ShapeLike,
    *,
    scale: float = 1.0,
    samples: int = 0,
    is_aligned: bool = True,
    takes_largest: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """RoIAlign of boxes[R, 4] in x[images[r]], as by clatch_pool_regions."""
    rows, columns = per_axis("size", size, 2)
    return compute(
        _native.pool_regions,
        out,
        x,
        boxes,
        images,
        rows=rows,
        columns=columns,
        scale=scale,
        samples=samples,
        is_aligned=bool(is_aligned),
        takes_largest=bool(takes_largest),
    )


def suppress_boxes(
    boxes: Array,
    scores: Array,
    /,
    most_overlap: float = 0.5,
    *,
    score_bound: float | None = None,
    has_centres: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The places of the boxes[..., N, 4] that non-maximum suppression keeps, and then -1."""
    return compute(
        _native.suppress_boxes,
        either(out, _dtypes.int64),
        boxes,
        scores,
        most_overlap=most_overlap,
        score_bound=score_bound or 0,
        has_score_bound=score_bound is not None,
        has_centres=bool(has_centres),
    )
