"""Networks learn on the device as they do on the CPU, op by op and compiled."""

import copy
import functools

import pytest
import torch
import torchvision
import transformers
from torch import nn
from torch.nn import functional

STEPS = 20


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.down = nn.ModuleList([self.block(3, 8), self.block(8, 16), self.block(16, 16)])
        self.widen = nn.ConvTranspose2d(16, 8, 2, 2)
        self.up = nn.ModuleList([self.block(24, 8), self.block(16, 8)])
        self.last = nn.utils.parametrizations.weight_norm(nn.Conv2d(8, 2, 1))

    @staticmethod
    def block(inputs, outputs):
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1)
        return nn.Sequential(convolution, nn.GroupNorm(2, outputs), nn.SiLU())

    def forward(self, x):
        near = self.down[0](x)
        middle = self.down[1](functional.max_pool2d(near, 2))
        x = self.down[2](functional.avg_pool2d(middle, 2))
        x = self.up[0](torch.cat([self.widen(x), middle], 1))
        x = functional.interpolate(x, scale_factor=2, mode="bilinear")
        return self.last(self.up[1](torch.cat([x, near], 1)))


class Language(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, tokens):
        return self.model(tokens, use_cache=False).logits.mT


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([nn.LSTM(4, 6, bidirectional=True), nn.GRU(12, 5)])

    def forward(self, x):
        return self.layers[1](self.layers[0](x)[0])[0][-1]


def resnet():
    model = torchvision.models.resnet18(num_classes=10, zero_init_residual=True)
    return model, torch.randn(8, 3, 40, 40), torch.randint(10, (8,))


def gpt2():
    sizes = {"n_layer": 2, "n_head": 2, "n_embd": 32, "vocab_size": 50}
    no_dropout = {"resid_pdrop": 0, "embd_pdrop": 0, "attn_pdrop": 0}
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes, **no_dropout))
    tokens = torch.randint(50, (2, 13))
    return Language(model), tokens[:, :-1], tokens[:, 1:]


def unet():
    return UNet(), torch.randn(2, 3, 16, 16), torch.randint(2, (2, 16, 16))


def recurrent():
    return Recurrent(), torch.randn(3, 2, 4), torch.randint(5, (2,))


def train(task, device, optimiser, compiled=False, narrow=None, steps=STEPS):
    model, x, labels = (copy.deepcopy(part).to(device) for part in task)
    optimiser = optimiser(model.parameters())
    scaler = torch.amp.GradScaler(device, 2.0**22, enabled=narrow is torch.float16)
    if compiled:
        torch.compiler.reset()
        model = torch.compile(model, backend="clatch")
    step = torch.compile(optimiser.step, backend="clatch") if compiled else None
    losses = []
    for _ in range(steps):
        optimiser.zero_grad()
        with torch.autocast(device, narrow, enabled=narrow is not None):
            loss = functional.cross_entropy(model(x), labels)
        scaler.scale(loss).backward()
        step() if compiled else scaler.step(optimiser)
        scaler.update()
        losses.append(loss.item())
    return torch.tensor(losses)


ADAMW = functools.partial(torch.optim.AdamW, lr=1e-3)


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("make", [pytest.param(resnet, marks=pytest.mark.large), gpt2, unet])
def test_the_loss_follows_the_cpu(make, compiled):
    task = make()
    expected = train(task, "cpu", ADAMW)
    assert expected[-1] < 0.95 * expected[0]
    torch.testing.assert_close(train(task, "clatch", ADAMW, compiled), expected, rtol=0, atol=2e-3)


@pytest.mark.parametrize(
    "optimiser",
    [
        functools.partial(torch.optim.SGD, lr=0.1, momentum=0.9, nesterov=True, weight_decay=0.1),
        functools.partial(torch.optim.SGD, lr=0.1, momentum=0.9, dampening=0.5, fused=True),
        functools.partial(
            torch.optim.SGD,
            lr=0.1,
            momentum=0.9,
            nesterov=True,
            weight_decay=0.1,
            maximize=True,
            fused=True,
        ),
        functools.partial(torch.optim.Adam, lr=0.01, amsgrad=True, weight_decay=0.1, fused=True),
        functools.partial(torch.optim.AdamW, lr=0.01, fused=True),
        functools.partial(torch.optim.RMSprop, centered=True),
        torch.optim.Adagrad,
        torch.optim.NAdam,
    ],
)
def test_optimisers_and_recurrent_layers_follow_the_cpu(optimiser):
    task = recurrent()
    found, expected = (train(task, device, optimiser, steps=5) for device in ("clatch", "cpu"))
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=0)


@pytest.mark.large
@pytest.mark.parametrize("make", [gpt2, unet])
def test_bfloat16_autocast_stays_near_float32(make):
    task = make()
    found, expected = train(task, "clatch", ADAMW, narrow=torch.bfloat16), train(task, "cpu", ADAMW)
    assert not found.equal(expected)
    torch.testing.assert_close(found, expected, rtol=0.02, atol=0)


@pytest.mark.large
@pytest.mark.parametrize("fused", [False, True])
def test_a_scaler_skips_the_steps_that_overflow(fused):
    losses = train(gpt2(), "clatch", functools.partial(ADAMW, fused=fused), narrow=torch.float16)
    assert losses[0] == losses[1] and losses[-1] < 0.95 * losses[0]


def test_autocast_has_the_types_of_cuda():
    x = torch.ones(2, 2, device="clatch")
    with torch.autocast("clatch", torch.bfloat16):
        y = x @ x
        dtypes = [z.dtype for z in (y, y.softmax(0), y.sum(), y + x, functional.silu(y))]
    assert dtypes == [torch.bfloat16, *[torch.float32] * 3, torch.bfloat16]


@pytest.mark.parametrize("norm_first", [False, True])
def test_the_encoders_fast_path_matches_the_cpu(norm_first):
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True, norm_first=norm_first)
    model, x = (
        nn.TransformerEncoder(layer, 2, enable_nested_tensor=not norm_first).eval(),
        torch.randn(2, 5, 8),
    )
    padding = torch.arange(5) >= torch.tensor([[5], [3]])
    with torch.no_grad():
        expected = model(x, src_key_padding_mask=padding)
        found = model.to("clatch")(x.to("clatch"), src_key_padding_mask=padding.to("clatch"))
    torch.testing.assert_close(found.cpu()[~padding], expected[~padding])


@pytest.mark.large
def test_smollm2_writes_the_text_of_the_cpu():
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="left")
    prompts = tokenizer(["The capital of France is", "1, 2,"], return_tensors="pt", padding=True)
    options = {"min_new_tokens": 12, "max_new_tokens": 12, "do_sample": False}
    expected = model.generate(**prompts, **options)
    assert model.to("clatch").generate(**prompts.to("clatch"), **options).cpu().equal(expected)
