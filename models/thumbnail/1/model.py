from __future__ import annotations

import io
import json

import numpy as np
import triton_python_backend_utils as pb_utils
from numpy.typing import NDArray
from PIL import Image, ImageOps

# ImageNet's statistics for each channel, as the weights were trained.
MEAN = np.array([0.485, 0.456, 0.406])
DEVIATION = np.array([0.229, 0.224, 0.225])

FORMATS = ["JPEG", "PNG", "WEBP"]
MAX_PIXELS = 50_000_000


class TritonPythonModel:
    def initialize(self, args: dict[str, str]) -> None:
        pixels = pb_utils.get_output_config_by_name(json.loads(args["model_config"]), "pixels")
        assert pixels is not None
        self.side: int = pixels["dims"][-1]

    def execute(self, requests: list[pb_utils.InferenceRequest]) -> list[pb_utils.InferenceResponse]:
        return [self.answer(request) for request in requests]

    def answer(self, request: pb_utils.InferenceRequest) -> pb_utils.InferenceResponse:
        files = pb_utils.get_input_tensor_by_name(request, "file")
        assert files is not None
        images = []
        for index, file in enumerate(files.as_numpy().ravel()):
            try:
                images.append(decode(file, self.side))
            except Exception as error:  # Pillow's decoders raise many kinds.
                # Raising would fail every request of the batch, and blame the server.
                message = f"file {index} is not a readable JPEG, PNG or WebP image: {error}"
                return pb_utils.InferenceResponse(error=pb_utils.TritonError(message, pb_utils.TritonError.INVALID_ARG))
        return pb_utils.InferenceResponse([pb_utils.Tensor("pixels", np.stack(images))])


def decode(file: bytes, side: int) -> NDArray[np.float32]:
    """The middle square of the upright image, over white, as normalised RGB planes."""
    image: Image.Image = Image.open(io.BytesIO(file), formats=FORMATS)
    if image.width * image.height > MAX_PIXELS:
        raise ValueError(f"it has over {MAX_PIXELS:,} pixels")
    # A JPEG can be decoded at a fraction of its size, which is several times faster.
    image.draft("RGB", (side, side))
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    square = ImageOps.fit(image.convert("RGBA"), (side, side), Image.Resampling.BICUBIC)
    rgb = Image.alpha_composite(Image.new("RGBA", square.size, "white"), square).convert("RGB")
    pixels = (np.asarray(rgb) / 255 - MEAN) / DEVIATION
    return np.ascontiguousarray(pixels.transpose(2, 0, 1), np.float32)
