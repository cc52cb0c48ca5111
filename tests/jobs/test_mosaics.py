import math
from pathlib import Path

import geopandas
import numpy as np
import pyproj
import pytest
import rasterio
import shapely
from PIL import Image, ImageFilter
from rasterio.transform import from_origin

from tests.helpers import field, rows
from tests.shared import SHARED, needs_shared
from wheatdet.counting.geo.raster import Raster
from wheatdet.data.boxes import centres
from wheatdet.trials import polygons

IMAGE, TRUTH = field((2000, 1400), 150)
PIXELS = np.asarray(IMAGE).transpose(2, 0, 1)
PIXEL_M = 0.0003
UTM = ("EPSG:32631", from_origin(500_000, 5_400_000, PIXEL_M * 0.9996, PIXEL_M * 0.9996))


def write_raster(path, pixels=PIXELS, place=UTM, **options):
    count, height, width = pixels.shape
    shape = {"count": count, "height": height, "width": width, "dtype": pixels.dtype}
    with rasterio.open(
        path, "w", "GTiff", crs=place[0], transform=place[1], **shape, **options
    ) as file:
        file.write(pixels)
    return path


def write_plots(path, boxes, crs=UTM[0], place=UTM, **fields):
    shapes = geopandas.GeoSeries([shapely.box(*box) for box in boxes], crs=place[0])
    shapes = shapes.affine_transform(place[1].to_shapely()).to_crs(crs)
    geopandas.GeoDataFrame(fields, geometry=shapes).to_file(path)
    return path


def true_heads(x1, y1, x2, y2):
    x, y = centres(TRUTH).T
    return int(np.sum((x >= x1) & (x < x2) & (y >= y1) & (y < y2)))


@pytest.fixture
def count(cli, demo_model, tmp_path):
    def run(*arguments, status=0):
        out = tmp_path / "out"
        said = cli(
            "count", *arguments, "--model", demo_model, "--out", out, "--overwrite", status=status
        )
        return (
            said
            if status == 2
            else rows(out / ("plots.csv" if "--plots" in arguments else "counts.csv"))
        )

    return run


@pytest.mark.parametrize(
    ("name", "crs", "tiled"),
    [
        ("p.geojson", "EPSG:4326", True),
        ("p.gpkg", "EPSG:2154", False),
        ("p.shp", "EPSG:3857", True),
    ],
)
def test_plots(count, tmp_path, name, crs, tiled):
    boxes = [(0, 0, 900, 1400), (900, 0, 2000, 700), (900, 700, 3100, 1400), (5000, 0, 6000, 900)]
    plots = write_plots(
        tmp_path / name, boxes, crs, plot=["007", "8", "=9", "10"], status=list("abcd")
    )
    raster = write_raster(tmp_path / "m.tif", tiled=tiled)
    table = count(raster, "--plots", plots, "--tile", 1024)
    assert [x["plot"] for x in table] == ["007", "8", "'=9", "10"] and table[0][
        "plot_status"
    ] == "a"
    assert [x["status"] for x in table] == ["ok", "ok", "review", "failed"]
    assert [float(x["coverage"]) for x in table] == pytest.approx([1, 1, 0.5, 0], abs=0.01)
    assert float(table[0]["area_m2"]) == pytest.approx(900 * 1400 * PIXEL_M**2, rel=0.002)
    assert table[3]["heads"] == table[3]["heads_per_m2"] == ""
    heads = [int(x["heads"]) for x in table[:3]]
    assert heads == pytest.approx([true_heads(*box) for box in boxes[:3]], abs=3)

    found = geopandas.read_file(tmp_path / "out/results.gpkg", layer="detections")
    mapped = geopandas.read_file(tmp_path / "out/results.gpkg", layer="plots").to_crs(found.crs)
    assert [found.centroid.within(shape).sum() for shape in mapped.geometry[:3]] == heads
    assert mapped["heads"][:3].tolist() == heads and mapped["plot"][0] == "007"
    assert int(count(raster, "--tile", 1024)[0]["heads"]) == sum(heads) == len(found)


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857", "EPSG:2263"])
def test_areas_are_true_square_metres(count, tmp_path, crs):
    longitude, latitude, earth = -74.0, 40.7, pyproj.Geod(ellps="WGS84")
    project = pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform
    origin = project(longitude, latitude)
    east, south = (
        math.dist(origin, project(*earth.fwd(longitude, latitude, x, 1)[:2])) for x in (90, 180)
    )
    # As maps are made: square pixels in the system's own units, whatever they are on the ground.
    width = round(2000 * east / south)
    pixels = np.asarray(IMAGE.resize((width, 1400))).transpose(2, 0, 1)
    place = (crs, from_origin(*origin, 2000 * PIXEL_M * east / width, PIXEL_M * south))
    (row,) = count(write_raster(tmp_path / "m.tif", pixels, place))
    assert float(row["area_m2"]) == pytest.approx(2000 * 1400 * PIXEL_M**2, rel=0.002)
    assert int(row["heads"]) == pytest.approx(len(TRUTH), abs=4)
    assert (
        0.97 * width < max(float(x["x2"]) for x in rows(tmp_path / "out/detections.csv")) <= width
    )


@pytest.mark.parametrize("kind", ["alpha", "untagged alpha", "nodata", "12 bits", "float"])
def test_missing_imagery_is_in_neither_count_nor_area(count, tmp_path, kind):
    seen = np.indices(PIXELS.shape[1:])[1:] < 1000
    pixels, options = {
        "alpha": (np.r_[PIXELS, np.uint8(seen) * 255], {"photometric": "RGB", "alpha": "YES"}),
        "untagged alpha": (np.r_[PIXELS, np.uint8(seen) * 255], {"photometric": "MINISBLACK"}),
        "nodata": (PIXELS * seen, {"nodata": 0}),
        "12 bits": (np.where(seen, PIXELS * np.uint16(16), 65535), {"nodata": 65535}),
        "float": (np.where(seen, PIXELS / np.float32(255), np.nan), {}),
    }[kind]
    (row,) = count(write_raster(tmp_path / "m.tif", pixels, **options), "--tile", 900)
    assert float(row["area_m2"]) == pytest.approx(1000 * 1400 * PIXEL_M**2, rel=0.005)
    assert true_heads(0, 0, 980, 1400) - 2 <= int(row["heads"]) <= true_heads(0, 0, 1050, 1400) + 2


def test_only_the_plot_is_read_and_the_inset_trims_it(count, tmp_path, monkeypatch):
    windows, read = [], Raster.read
    monkeypatch.setattr(Raster, "read", lambda *call: windows.append(call[2]) or read(*call))
    plots = write_plots(tmp_path / "p.gpkg", [(100, 100, 700, 700)])
    (row,) = count(
        write_raster(tmp_path / "m.tif"), "--plots", plots, "--inset-m", 0.03, "--tile", 640
    )
    assert float(row["area_m2"]) == pytest.approx(0.12**2, rel=0.002)
    assert int(row["heads"]) == pytest.approx(true_heads(200, 200, 600, 600), abs=1)
    assert np.max(windows) <= 512


def test_two_flights_are_not_added_together(count, tmp_path):
    days = {"1-june": PIXELS, "2-july": PIXELS[:, ::-1]}
    flights = [write_raster(tmp_path / f"{day}.tif", pixels) for day, pixels in days.items()]
    first, second = count(*flights, "--plots", write_plots(tmp_path / "p.gpkg", [(0, 0, 900, 900)]))
    assert int(first["heads"]) == pytest.approx(true_heads(0, 0, 900, 900), abs=2)
    assert int(second["heads"]) == pytest.approx(true_heads(0, 500, 900, 1400), abs=2)
    assert second["mosaic"].endswith("july.tif")


def test_many_mosaics_keep_few_files_open(tmp_path):
    path, before = (
        write_raster(tmp_path / "m.tif", PIXELS[:, :64, :64]),
        len(list(Path("/dev/fd").iterdir())),
    )
    rasters = [Raster(path) for _ in range(60)]
    assert len(list(Path("/dev/fd").iterdir())) - before < 30
    assert np.array_equal(rasters[0].read(1, (0, 0, 64, 64))[0], np.asarray(IMAGE)[:64, :64])


def test_a_truncated_mosaic_has_no_count(count, tmp_path):
    raster = write_raster(tmp_path / "m.tif", tiled=True)
    raster.write_bytes(raster.read_bytes()[:4_000_000])
    assert [(x["heads"], x["status"]) for x in count(raster, status=1)] == [("", "failed")]


def test_a_grid_from_four_corners(cli, count, tmp_path):
    corners = " ".join(
        "{},{}".format(*UTM[1] * x) for x in ((0, 0), (2000, 0), (2000, 1400), (0, 1400))
    )
    grid = ("grid", "--rows", 2, "--columns", 4, "--crs", UTM[0], "--out", tmp_path / "p.geojson")
    assert "cross" in cli(*grid, "--corners", "0,0 1,0 0,1 1,1", status=2)
    cli(*grid, "--corners", corners)
    table = count(write_raster(tmp_path / "m.tif"), "--plots", tmp_path / "p.geojson")
    assert [float(x["area_m2"]) for x in table] == pytest.approx(
        [500 * 700 * PIXEL_M**2] * 8, rel=0.002
    )
    assert table[5]["plot"] == "R2C2"
    assert int(table[5]["heads"]) == pytest.approx(true_heads(500, 700, 1000, 1400), abs=2)


def test_unusable_plots(count, tmp_path):
    raster, plots = (
        write_raster(tmp_path / "m.tif"),
        write_plots(tmp_path / "p.shp", [(0, 0, 9, 9)]),
    )
    Image.new("RGB", (9, 9)).save(tmp_path / "photo.tif")
    assert "georeferenced" in count(tmp_path / "photo.tif", "--plots", plots, status=2)
    assert "already gives" in count(raster, "--gsd-mm", 0.3, status=2)
    plots.with_suffix(".prj").unlink()
    assert ".prj" in count(raster, "--plots", plots, status=2)


@needs_shared
@pytest.mark.parametrize(
    ("raster", "plots", "area", "bounds"),
    [
        (
            "plantcv/rgb.tif",
            "plantcv/square_crop_with_plot_ids.geojson",
            1.5991,
            [114.21, 78.0, 196.01, 157.67],
        ),
        (
            "deepforest_australia/australia.tif",
            "deepforest_australia/australia.shp",
            40.2457,
            [240.23, 129.0, 660.21, 596.78],
        ),
    ],
)
def test_real_rasters_are_measured_and_refused(count, raster, plots, area, bounds):
    raster, plots = SHARED / "formats/geotiff" / raster, SHARED / "formats/geotiff" / plots
    row = count(raster, "--plots", plots, status=1)[0]
    assert float(row["area_m2"]) == pytest.approx(area, rel=0.002)
    assert row["heads"] == "" and "too coarse" in row["note"]
    placed = polygons.on_raster(polygons.read_polygons(plots), Raster(raster), 0)
    assert placed[0].bounds == pytest.approx(bounds, abs=0.01)


def test_every_command_takes_a_rasters_own_resolution(cli, count, demo_model, tmp_path):
    # Its pixels are said to be twice their size, so a search would settle on another scale.
    place = (UTM[0], UTM[1] * rasterio.Affine.scale(2))
    raster = write_raster(tmp_path / "plot.tif", PIXELS[:, :512, :512], place)
    (tmp_path / "labels.csv").write_text("image,x1,y1,x2,y2\nplot.tif,10,10,90,90\n")
    options = ("--model", demo_model, "--data", tmp_path / "labels.csv", "--split", "all")
    cli("evaluate", *options, "--out", tmp_path / "scores")
    (counted,), (scored,) = count(raster), rows(tmp_path / "scores/per_image.csv")
    assert (scored["heads"], float(scored["scale"])) == (counted["heads"], pytest.approx(1, 1e-3))

    for name in "abc":
        write_raster(tmp_path / f"{name}.tif", place=(UTM[0], UTM[1] * rasterio.Affine.scale(30)))
    (tmp_path / "known.csv").write_text("image,heads\na.tif,150\nb.tif,150\nc.tif,150\n")
    options = ("--model", demo_model, "--out", tmp_path / "fitted.safetensors")
    assert "a.tif: at 9 mm" in cli("calibrate", tmp_path / "known.csv", *options, status=2)


@pytest.mark.parametrize("fill", [0, 255, (90, 0, 90)])
def test_an_untagged_border_is_not_ground(count, tmp_path, fill):
    pixels = PIXELS.copy()
    pixels[:, :, 1500:] = np.reshape(fill, (-1, 1, 1))
    plots = write_plots(tmp_path / "p.gpkg", [(0, 0, 1000, 1400), (1000, 0, 2000, 1400)])
    whole, half = count(write_raster(tmp_path / "m.tif", pixels), "--plots", plots, "--tile", 1024)
    assert (whole["coverage"], whole["status"], half["status"]) == ("1", "ok", "review")
    assert float(half["coverage"]) == pytest.approx(0.5, abs=0.005)


def test_a_blurred_plot_is_flagged_alone(count, tmp_path):
    pixels = PIXELS.copy()
    blurred = np.asarray(IMAGE.filter(ImageFilter.GaussianBlur(5))).transpose(2, 0, 1)
    pixels[:, :, 980:] = blurred[:, :, 980:]
    plots = write_plots(tmp_path / "p.gpkg", [(0, 0, 1000, 1400), (1000, 0, 2000, 1400)])
    sharp, soft = count(write_raster(tmp_path / "m.tif", pixels), "--plots", plots)
    assert sharp["status"] == "ok" and "blurred" in soft["note"]


@pytest.mark.parametrize("dtype", ["float32", "int16", "uint16"])
def test_an_elevation_model_is_not_ground(count, tmp_path, dtype):
    (flight := tmp_path / "flight").mkdir()
    write_raster(flight / "ortho.tif")
    write_raster(flight / "dsm.tif", np.indices((1, 1400, 2000))[2].astype(dtype))
    assert [Path(x["image"]).name for x in count(flight)] == ["ortho.tif"]
    assert "elevation" in rows(tmp_path / "out/skipped.csv")[0]["reason"]


@pytest.mark.parametrize(
    ("names", "order"),
    [
        (("Blue", "Green", "Red", "NIR"), [2, 1, 0, 1]),
        (("B", "G", "R"), [2, 1, 0]),
        (("Blue", "Green", "Red edge", "Red", "NIR"), [2, 1, 1, 0, 1]),
        (("475 nm", "560 nm", "668 nm", "842 nm"), [2, 1, 0, 1]),
        (("Green", "Red", "RedEdge", "NIR"), None),
    ],
)
def test_bands_are_taken_by_name(count, tmp_path, names, order):
    path = write_raster(tmp_path / "m.tif", PIXELS[order or [1, 0, 1, 1], :256, :256])
    with rasterio.open(path, "r+") as file:
        file.descriptions = names
    if order:
        pixels, valid = Raster(path).read(1, (0, 0, 256, 256))
        assert np.array_equal(pixels, np.asarray(IMAGE)[:256, :256]) and valid is None
    else:
        assert "lack red, green or blue" in count(path, status=1)[0]["note"]


def test_a_plot_without_a_polygon_fails_alone(count, tmp_path):
    plots = geopandas.read_file(write_plots(tmp_path / "p.gpkg", [(0, 0, 900, 900)] * 3))
    plots.loc[1, "geometry"] = None
    plots.to_file(tmp_path / "p.geojson")
    table = count(write_raster(tmp_path / "m.tif"), "--plots", tmp_path / "p.geojson")
    assert [x["status"] for x in table] == ["ok", "failed", "ok"] and "no polygon" in table[1][
        "note"
    ]


def test_a_local_grid_cannot_take_plots_from_a_map(count, tmp_path):
    grid = 'LOCAL_CS["Site grid",UNIT["metre",1],AXIS["Easting",EAST],AXIS["Northing",NORTH]]'
    raster = write_raster(tmp_path / "m.tif", place=(grid, UTM[1]))
    said = count(raster, "--plots", write_plots(tmp_path / "p.gpkg", [(0, 0, 9, 9)]), status=2)
    assert "Site grid" in said and "UTM zone 31N" in said
