"""Writing checkpoints atomically. Lightning's own writer is not, and hides a denied write."""

import io
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins import CheckpointIO

from wheatdet.errors import UserError
from wheatdet.files import replacing
from wheatdet.models.model_file import read_checkpoint


class AtomicCheckpointIO(CheckpointIO):
    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: Path | str, storage_options: Any = None
    ) -> None:
        if not all(value.isfinite().all() for value in checkpoint["state_dict"].values()):
            raise UserError(f"The weights are no longer finite, so {path} was left as it was.")
        data = io.BytesIO()  # torch's own file writer turns a full disk into an obscure error
        torch.save(checkpoint, data)
        try:
            with replacing(Path(path)) as partial:
                partial.write_bytes(data.getbuffer())
        except OSError as error:
            raise UserError(
                f"Cannot write {path}: {error.strerror}. The previous checkpoint is whole."
            ) from error

    def load_checkpoint(
        self, path: Path | str, map_location: Any = None, weights_only: bool | None = None
    ) -> dict[str, Any]:
        checkpoint = read_checkpoint(Path(path))
        # Lightning's command-line tooling would import a class named under these keys.
        return {key: value for key, value in checkpoint.items() if "hyper_parameters" not in key}

    def remove_checkpoint(self, path: Path | str) -> None:
        Path(path).unlink(missing_ok=True)
