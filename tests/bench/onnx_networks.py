"""The networks of onnx_models.py, with generated weights, and their export to ONNX in f16."""

import functools
import pathlib

import onnx_detector
import onnx_unet
import timm
import torch
import transformers


class FirstOutput(torch.nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, *inputs):
        return self.network(*inputs)[0]


def images(batch, side=224):
    return {"images": torch.randn(batch, 3, side, side).half()}


def guided_step(_batch):
    """One picture of 512 x 512, with and without its prompt."""
    return {
        "latents": torch.randn(2, onnx_unet.LATENT_CHANNELS, 64, 64).half(),
        "steps": torch.tensor([500, 500]),
        "text": torch.randn(2, 77, onnx_unet.TEXT_WIDTH).half(),
    }


def spectrograms(batch):
    return {"features": torch.randn(batch, 80, 3000).half()}


def sounds(batch):
    return {"samples": torch.randn(batch, 80000).half()}


def sentences(batch, length=128):
    mask = (torch.arange(length) < torch.randint(length // 2, length + 1, (batch, 1))).long()
    return {"ids": torch.randint(30000, mask.shape), "mask": mask}


def vision(name):
    network = timm.create_model(name)
    # A new block adds nothing to its input, and a trained one adds a little.
    for label, values in network.named_parameters():
        if label.endswith(("weight", "gamma")) and values.abs().max() < 1e-3:
            values.fill_(0.2)
    # One pass sets the statistics of the batch norms, which keeps the values within f16.
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    network.train()(images(4)["images"].float())
    return network


def detector():
    return onnx_detector.calibrated(onnx_detector.Detector(), images(1, 320)["images"].float())


def whisper_encoder(width, layers):
    sizes = {"d_model": width, "encoder_layers": layers, "encoder_ffn_dim": 4 * width}
    heads = {"encoder_attention_heads": width // 64}
    config = transformers.WhisperConfig(**sizes, **heads, decoder_layers=0)
    return FirstOutput(transformers.WhisperModel(config).encoder)


def wav2vec2():
    config = transformers.Wav2Vec2Config(feat_extract_norm="layer", do_stable_layer_norm=True)
    network = transformers.Wav2Vec2Model(config)
    # Its own layer computes the weights in each run.
    network.encoder.pos_conv_embed.conv = torch.nn.Conv1d(768, 768, 128, padding=64, groups=16)
    return FirstOutput(network)


def bert():
    return FirstOutput(transformers.BertModel(transformers.BertConfig(), add_pooling_layer=False))


VISION = [
    "resnet50",
    "resnext50_32x4d",
    "densenet121",
    "regnety_032",
    "mobilenetv3_large_100",
    "efficientnet_b0",
    "convnext_tiny",
    "vit_base_patch16_224",
    "swin_tiny_patch4_window7_224",
]
# The network, its inputs, and how many of their first axes vary.
NETWORKS = {
    **{name: (functools.partial(vision, name), images, 1) for name in VISION},
    "yolov8s": (detector, functools.partial(images, side=640), 1),
    "stable_diffusion_unet": (onnx_unet.UNet, guided_step, 0),
    "whisper_base_encoder": (functools.partial(whisper_encoder, 512, 6), spectrograms, 1),
    "whisper_small_encoder": (functools.partial(whisper_encoder, 768, 12), spectrograms, 1),
    "wav2vec2_base": (wav2vec2, sounds, 1),
    "bert_base": (bert, sentences, 2),
}


@torch.no_grad()
def export(name, folder):
    """Leaves NAME.onnx, and the same network as NAME.pt."""
    path = pathlib.Path(folder, name)
    if path.with_suffix(".pt").exists():
        return
    make_network, make_inputs, varying = NETWORKS[name]
    torch.manual_seed(0)
    network, inputs = make_network().eval().half(), make_inputs(2)
    axes = ({axis: f"axis_{axis}" for axis in range(varying)},) * len(inputs)
    torch.onnx.export(
        network,
        tuple(inputs.values()),
        path.with_suffix(".onnx"),
        input_names=list(inputs),
        output_names=["out"],
        dynamic_shapes=(axes,) if isinstance(network, FirstOutput) else axes,
        verbose=False,
    )
    torch.save(network, path.with_suffix(".pt"))
