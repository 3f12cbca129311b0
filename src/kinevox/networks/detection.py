"""The Human Detection Network (FasterVoxelPose+, section 3.5)."""

from torch import Tensor, nn

from kinevox.core.preset import Preset
from kinevox.core.skeleton import BODY
from kinevox.networks.edn import EncoderDecoder


class DetectionNetwork(nn.Module):
    """Finds people in a bird's-eye view of the feature volume."""

    def __init__(self, preset: Preset) -> None:
        super().__init__()
        self.input_shape = (len(BODY), *preset.tile_shape[:2])
        self.edn = EncoderDecoder(len(BODY), preset.detection)
        self.centre = nn.Conv2d(preset.detection.widths[0], 1, 1)
        self.size = nn.Conv2d(preset.detection.widths[0], 4, 1)
        # Most of the floor is empty, and most boxes reach about half a metre from the root.
        self.centre.get_parameter("bias").data.fill_(-3.0)
        self.size.get_parameter("bias").data.fill_(0.5)

    def forward(self, bird_eye_map: Tensor) -> tuple[Tensor, Tensor]:
        """(B, K, X, Y) to the centre map (B, X, Y) and the size map (B, 4, X, Y).

        Sizes are metres from the root to the box's low x, low y, high x and high y sides.
        """
        features = self.edn(bird_eye_map)
        return self.centre(features).sigmoid()[:, 0], self.size(features)
