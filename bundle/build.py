"""Build dist/wheatdet: one folder that counts and calibrates without Python or torch.

With --mosaics it reads orthomosaics too, and is nearly twice the size.
"""

import shutil
import sys
from importlib import metadata
from pathlib import Path

from PyInstaller.__main__ import run

ROOT = Path(__file__).resolve().parents[1]
OUT = ROOT / "dist" / "wheatdet"
DATA = ("app/static", "reports/templates", "models/*.safetensors")
# Only training, export and evaluation need these.
LEFT_OUT = """torch torchvision timm lightning pytorch_lightning hydra omegaconf albumentations
tensorboard onnx onnxscript faster_coco_eval sympy tkinter pytest aiohttp pydantic fsspec
wheatdet.training onnxruntime.quantization onnxruntime.tools
onnxruntime.transformers""".split()
GEO = ["rasterio", "pyogrio", "geopandas", "pandas", "pyproj", "shapely"]  # two copies of GDAL


def main(mosaics: bool) -> None:
    left_out = LEFT_OUT if mosaics else LEFT_OUT + GEO
    collected = ["chardet", *(GEO[:2] if mosaics else [])]  # they load their parts by name
    data = (
        f"--add-data={ROOT / 'wheatdet' / x}:wheatdet/{x.removesuffix('/*.safetensors')}"
        for x in DATA
    )
    run(
        [
            str(ROOT / "bundle" / "launch.py"),
            *("--name=wheatdet", "--noconfirm", "--clean", "--log-level=WARN", f"--paths={ROOT}"),
            *(
                f"--distpath={OUT.parent}",
                f"--workpath={ROOT / 'build'}",
                f"--specpath={ROOT / 'build'}",
            ),
            *data,
            *(f"--exclude-module={x}" for x in left_out),
            *(f"--collect-all={x}" for x in collected),
        ]
    )
    copy_licences()
    size = sum(x.lstat().st_size for x in OUT.rglob("*"))
    print(f"{OUT}: {size / 1e6:.0f} MB")


def copy_licences() -> None:
    """Of every library that PyInstaller took in."""
    for name in ("LICENSE", "NOTICE"):
        shutil.copy(ROOT / name, OUT)
    taken = (ROOT / "build/wheatdet/Analysis-00.toc").read_text("utf-8")
    names = {
        x
        for module, own in metadata.packages_distributions().items()
        if f"('{module}'," in taken
        for x in own
    }
    for name in names:
        for file in metadata.files(name) or []:
            if file.name.upper().startswith(("LICEN", "COPYING", "NOTICE", "THIRDPARTY")):
                (folder := OUT / "licences" / name).mkdir(parents=True, exist_ok=True)
                shutil.copy(str(file.locate()), folder / "_".join(file.parts[1:]))


if __name__ == "__main__":
    main("--mosaics" in sys.argv)
