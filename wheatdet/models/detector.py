"""What training, counting and export ask of any detector."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

from wheatdet.models.architecture import Architecture
from wheatdet.models.backbone import Backbone
from wheatdet.models.structures import DenseOutput, Objective, Truth


class Detector(nn.Module, ABC):
    """Images are (B, H, W, 3) RGB, valued 0 to 255, of any size."""

    architecture: Architecture
    backbone: Backbone

    @abstractmethod
    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        """The boxes (K, 4), scores (K,) and image indices (K,) of the whole batch, after NMS.

        With `architecture.classes`, each head's place among them (K,) follows.
        """

    @abstractmethod
    def dense(self, images: Tensor) -> DenseOutput:
        """A prediction for every prior. Its shapes follow the input's alone, so it compiles."""

    @abstractmethod
    def losses(self, output: DenseOutput, truth: Truth, objective: Objective) -> dict[str, Tensor]:
        """Scalars, which training sums."""
