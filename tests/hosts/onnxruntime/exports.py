"""Networks as PyTorch exports them. It is imported only for a model that has to be made."""

from real_models import kept

WHISPER = "openai/whisper-tiny"
WHISPER_LAYERS, WHISPER_HEADS, WHISPER_HEAD_SIZE = 4, 6, 64
WHISPER_PASTS = [f"past_{number}" for number in range(2 * WHISPER_LAYERS)]
DETECTOR_CLASSES, LEAST_SCORE, MOST_OVERLAP = 5, 0.9, 0.5
UNET_TEXT_WIDTH = 48


def export(path, network, call, inputs, outputs, dynamo=False):
    """`call(network, *tensors)` is traced. `inputs` has an example and its varying axes by name."""
    import torch

    class Call(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.network = network

        def forward(self, *tensors):
            return call(self.network, *tensors)

    examples, varying = zip(*inputs.values(), strict=True)
    if dynamo:
        shapes = tuple(dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for axes in varying)
        settings = {"dynamic_shapes": (shapes,), "verbose": False}
    else:
        settings = {"dynamic_axes": dict(zip(inputs, varying, strict=True)), "opset_version": 17}
    names = {"input_names": list(inputs), "output_names": outputs}
    with torch.no_grad():
        torch.onnx.export(Call().eval(), examples, path, dynamo=dynamo, **names, **settings)


@kept
def detr(path):
    import torch
    import transformers

    def call(network, pixels, mask):
        return network(pixels, mask, return_dict=False)[:2]

    network = transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    inputs = {
        "pixels": (torch.randn(2, 3, 96, 128), [0, 2, 3]),
        "mask": (torch.ones(2, 96, 128, dtype=torch.int64), [0, 1, 2]),
    }
    export(path, network, call, inputs, ["logits", "boxes"])


@kept
def unet(path, exporter):
    import diffusers
    import torch

    torch.manual_seed(0)
    network = diffusers.UNet2DConditionModel(
        down_block_types=["CrossAttnDownBlock2D", "DownBlock2D"],
        up_block_types=["UpBlock2D", "CrossAttnUpBlock2D"],
        block_out_channels=[32, 64],
        layers_per_block=1,
        norm_num_groups=8,
        attention_head_dim=4,
        cross_attention_dim=UNET_TEXT_WIDTH,
    )
    inputs = {
        "latents": (torch.randn(2, 4, 16, 24), [0, 2, 3]),
        "step": (torch.tensor([500]), []),
        "text": (torch.randn(2, 7, UNET_TEXT_WIDTH), [0, 1]),
    }
    export(path, network, lambda unet, *x: unet(*x)[0], inputs, ["noise"], exporter == "dynamo")


@kept
def detector(path):
    """Gives what every cell predicts, and the detections that are left of the first image's."""
    import onnx_detector
    import torch
    import torchvision

    def call(network, images):
        cells = network(images)
        boxes, (scores, classes) = cells[0, :4].T, cells[0, 4:].max(0)
        rows = torch.cat([boxes, scores[:, None], classes[:, None].float()], 1)[
            scores > LEAST_SCORE
        ]
        # Each class has a region of its own, so that it suppresses no other.
        left = torchvision.ops.nms(rows[:, :4] + 4 * rows[:, 5:], rows[:, 4], MOST_OVERLAP)
        return cells, rows[left]

    torch.manual_seed(0)
    images = torch.randn(1, 3, 128, 160)
    network = onnx_detector.calibrated(onnx_detector.Detector(8, DETECTOR_CLASSES), images)
    export(path, network, call, {"images": (images, [2, 3])}, ["cells", "detections"])


@kept
def whisper_encoder(path):
    import torch
    import transformers

    network = transformers.WhisperModel.from_pretrained(WHISPER).encoder
    inputs = {"features": (torch.randn(1, 80, 3000), [0])}
    export(path, network, lambda encoder, features: encoder(features)[0], inputs, ["states"])


@kept
def whisper_decoder(path):
    """With a cache for its own keys and values."""
    import torch
    import transformers

    def call(network, ids, states, *pasts):
        own = transformers.DynamicCache()
        for layer in range(WHISPER_LAYERS):
            own.update(*pasts[2 * layer : 2 * layer + 2], layer)
        cache = transformers.EncoderDecoderCache(own, transformers.DynamicCache())
        logits = network(encoder_outputs=(states,), decoder_input_ids=ids, past_key_values=cache)[0]
        return logits, *(side for layer in own.layers for side in (layer.keys, layer.values))

    network = transformers.WhisperForConditionalGeneration.from_pretrained(WHISPER)
    past_shape = 2, WHISPER_HEADS, 5, WHISPER_HEAD_SIZE
    inputs = {
        "ids": (torch.randint(1000, (2, 3)), [0, 1]),
        "states": (torch.randn(2, 20, WHISPER_HEADS * WHISPER_HEAD_SIZE), [0, 1]),
        **{name: (torch.randn(past_shape), [0, 2]) for name in WHISPER_PASTS},
    }
    presents = [name.replace("past", "present") for name in WHISPER_PASTS]
    export(path, network, call, inputs, ["logits", *presents])
