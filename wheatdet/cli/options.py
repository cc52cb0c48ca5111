"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from wheatdet.errors import UserError

Model = Annotated[
    Path | None,
    Parameter(help="A run folder, a .ckpt or .safetensors file, or `fast`. Default: `bundled`."),
]
Models = Annotated[
    list[Path] | None,
    Parameter(
        help="A run folder, a .ckpt or .safetensors file, or `fast`. Default: `bundled`. "
        "Give it several times for an ensemble."
    ),
]
Threshold = Annotated[
    str | None,
    Parameter(help="count (unbiased totals, the default), wda (the best WDA), or a score."),
]
_SCALE = Parameter(
    help="auto (fit each image, the default), native (as in training), or a factor to resize by."
)
Scale = Annotated[str, _SCALE]
SavedScale = Annotated[str | None, _SCALE]
Tta = Annotated[
    bool, Parameter(help="Fuse six flipped and rescaled views: slower, a little more accurate.")
]
Device = Annotated[str, Parameter(help="auto, cpu, cuda, cuda:N or mps.")]
Overwrite = Annotated[
    bool, Parameter(help="Replace earlier results, if wheatdet wrote them and they are unchanged.")
]
Encoding = Annotated[
    str | None, Parameter(help="The table's encoding, such as cp1250, if it is guessed wrongly.")
]
HeadClass = Annotated[
    str | None, Parameter(help="The class that means a head, if the labels have several.")
]
Format = Annotated[
    str | None,
    Parameter(
        help="The labels' format, if a folder holds several: gwhd, kaggle, coco, yolo, voc, "
        "cvat, label_studio, labelme or table."
    ),
]
GroundCounts = Annotated[
    str | None,
    Parameter(
        help="A table of plot,ears_per_m2 from some plots, to estimate all ears in the rest."
    ),
]
PlotsSheet = Annotated[str | None, Parameter(help="The sheet to use, of a workbook with several.")]
PlotId = Annotated[str | None, Parameter(help="The layout's column whose ids the photos carry.")]
SiteColumn = Annotated[str | None, Parameter(help="The layout's column that names the sites.")]
GenotypeColumn = Annotated[str | None, Parameter(help="The layout's column of genotypes.")]
NamePattern = Annotated[
    str | None, Parameter(help='Where the id is in a name, such as "{plot}_*" or "{plot}/*".')
]


def require_suffix(out: Path, suffix: str) -> None:
    """Programs choose their reader by a file's name, so it must say what the file holds."""
    if out.suffix.lower() != suffix:
        raise UserError(
            f"This command writes only {suffix} files, so --out cannot be {out}. "
            f"Name it {out.stem}{suffix}."
        )
