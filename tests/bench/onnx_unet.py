"""A U-Net with the layers and sizes of Stable Diffusion 1.5's."""

import math

import torch
from torch import nn
from torch.nn import functional

GROUPS, HEADS, LATENT_CHANNELS, TEXT_WIDTH = 32, 8, 4, 768


def normed_convolution(inputs, outputs):
    return nn.Sequential(
        nn.GroupNorm(GROUPS, inputs), nn.SiLU(), nn.Conv2d(inputs, outputs, 3, 1, 1)
    )


class Residual(nn.Module):
    def __init__(self, inputs, outputs, time_width):
        super().__init__()
        self.first, self.second = (normed_convolution(each, outputs) for each in (inputs, outputs))
        self.time = nn.Linear(time_width, outputs)
        self.shortcut = nn.Identity() if inputs == outputs else nn.Conv2d(inputs, outputs, 1)

    def forward(self, x, time, _text):
        return self.shortcut(x) + self.second(self.first(x) + self.time(time)[:, :, None, None])


class Attention(nn.Module):
    def __init__(self, width, source_width):
        super().__init__()
        self.norm, self.out = nn.LayerNorm(width), nn.Linear(width, width)
        widths = width, source_width, source_width
        self.q, self.k, self.v = (nn.Linear(each, width, bias=False) for each in widths)

    def forward(self, x, source=None):
        x = self.norm(x)
        source = x if source is None else source
        parts = self.q(x), self.k(source), self.v(source)
        heads = (part.unflatten(2, (HEADS, -1)).transpose(1, 2) for part in parts)
        return self.out(functional.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2))


class Transformer(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.enter = nn.Sequential(nn.GroupNorm(GROUPS, width, 1e-6), nn.Conv2d(width, width, 1))
        self.own, self.cross = Attention(width, width), Attention(width, TEXT_WIDTH)
        self.widen = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 8 * width))
        self.narrow, self.leave = nn.Linear(4 * width, width), nn.Conv2d(width, width, 1)

    def forward(self, image, _time, text):
        x = self.enter(image).flatten(2).transpose(1, 2)
        x = x + self.own(x)
        x = x + self.cross(x, text)
        values, gates = self.widen(x).chunk(2, -1)
        x = x + self.narrow(values * functional.gelu(gates))
        return image + self.leave(x.unflatten(1, image.shape[2:]).permute(0, 3, 1, 2))


class Block(nn.ModuleList):
    def forward(self, x, time, text):
        for layer in self:
            x = layer(x, time, text) if isinstance(layer, Residual | Transformer) else layer(x)
        return x


class UNet(nn.Module):
    def __init__(self, base=320):
        super().__init__()
        self.base, time_width, widths = base, 4 * base, [base, 2 * base, 4 * base, 4 * base]
        self.time = nn.Sequential(
            nn.Linear(base, time_width), nn.SiLU(), nn.Linear(time_width, time_width), nn.SiLU()
        )

        def block(inputs, level):
            attention = [Transformer(widths[level])] if level < len(widths) - 1 else []
            return Block([Residual(inputs, widths[level], time_width), *attention])

        self.down = nn.ModuleList([Block([nn.Conv2d(LATENT_CHANNELS, base, 3, 1, 1)])])
        skips = [base]
        for level, width in enumerate(widths):
            if level:
                self.down.append(Block([nn.Conv2d(skips[-1], skips[-1], 3, 2, 1)]))
                skips.append(skips[-1])
            self.down.extend([block(skips[-1], level), block(width, level)])
            skips += [width, width]
        width = widths[-1]
        self.middle = Block(Residual(width, width, time_width) for _ in range(2))
        self.middle.insert(1, Transformer(width))
        self.up = nn.ModuleList()
        for level in reversed(range(len(widths))):
            for _ in range(3):
                self.up.append(block(width + skips.pop(), level))
                width = widths[level]
            if level:
                self.up[-1].extend(
                    [nn.Upsample(scale_factor=2.0), nn.Conv2d(width, width, 3, 1, 1)]
                )
        self.leave = normed_convolution(base, LATENT_CHANNELS)

    def forward(self, x, steps, text):
        pairs = self.base // 2
        rates = torch.exp(torch.arange(pairs, device=x.device) * (-math.log(10000) / pairs))
        angles = steps[:, None].float() * rates
        time = self.time(torch.cat([angles.cos(), angles.sin()], 1).to(x.dtype))
        skips = []
        for block in self.down:
            x = block(x, time, text)
            skips.append(x)
        x = self.middle(x, time, text)
        for block in self.up:
            x = block(torch.cat([x, skips.pop()], 1), time, text)
        return self.leave(x)
