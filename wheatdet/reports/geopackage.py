"""results.gpkg: the heads and the plots as map layers, with a person's corrections."""

from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import shapely

from wheatdet.data.boxes import Detections
from wheatdet.data.names import distinct_names
from wheatdet.reports.columns import plot_columns
from wheatdet.results.count_results import CountResults

_VERSION = {"VERSION": "1.3"}  # older QGIS releases warn about 1.4
_TYPES = {int: "Int64", float: "float64", bool: "bool", str: "object"}


def write_geopackage(results: CountResults, path: Path) -> None:
    summary, layers = results.summary(), list[geopandas.GeoDataFrame]()
    for entry, row in summary.by_entry.items():
        if entry.count and (mosaic := entry.count.mosaic) and mosaic.crs:
            own = [x for x, y in summary.by_subject.items() if x.entry is entry and not y.excluded]
            own = [x for x in own if x.tally and not row.duplicate_of]
            heads = Detections.join(list(results.heads(own)))
            heads = heads[np.sort(np.unique(heads.boxes, axis=0, return_index=True)[1])]
            boxes = geopandas.GeoSeries(shapely.box(*heads.boxes.astype(float).T), crs=mosaic.crs)
            fields = {"image": [row.name] * len(heads), "score": heads.scores}
            fields |= {"class": heads.class_names()} if summary.classes else {}
            layer = geopandas.GeoDataFrame(fields, geometry=boxes.affine_transform(mosaic.to_map))
            layers.append(
                layer if not layers or layer.crs == layers[0].crs else layer.to_crs(layers[0].crs)
            )
    pd.concat(layers).to_file(
        path, layer="detections", index=False, geometry_type="Polygon", **_VERSION
    )
    read = results.library.layout_read
    if read and read.shapes and summary.plots:
        columns, places = plot_columns(summary), {x: n for n, x in enumerate(read.layout.keys)}
        names = distinct_names(x.name for x in columns)  # SQLite ignores letter case
        table = {
            name: pd.Series(list(map(x.value, summary.plots)), dtype=_TYPES[x.kind])
            for name, x in zip(names, columns, strict=True)
        }
        shapes = shapely.from_wkb([read.shapes.wkb[places[x.key]] for x in summary.plots])
        layer = geopandas.GeoDataFrame(table, geometry=shapes, crs=read.shapes.crs)
        layer.to_file(path, layer="plots")
