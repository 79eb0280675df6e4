"""The shapes of published models, as llama.cpp stores them."""

import dataclasses
from typing import ClassVar

from llama_gguf import Metadata, Shape, Sizes


@dataclasses.dataclass(frozen=True)
class Mixture(Shape):
    experts: int = 0
    used: int = 0
    expert_width: int = 0

    def metadata(self) -> Metadata:
        return super().metadata() | {
            "expert_count": self.experts,
            "expert_used_count": self.used,
            "expert_feed_forward_length": self.expert_width,
        }

    def feed_forward_sizes(self, _layer: int) -> Sizes:
        return {
            "ffn_gate_inp": (self.experts, self.width),
            "ffn_gate_exps": (self.experts, self.expert_width, self.width),
            "ffn_up_exps": (self.experts, self.expert_width, self.width),
            "ffn_down_exps": (self.experts, self.width, self.expert_width),
        }


class Qwen2(Shape):
    architecture: ClassVar = "qwen2"

    def attention_sizes(self, layer: int) -> Sizes:
        sizes = with_biases(super().attention_sizes(layer))
        del sizes["attn_output.bias"]
        return sizes


class Qwen3(Shape):
    architecture: ClassVar = "qwen3"

    def attention_sizes(self, layer: int) -> Sizes:
        return super().attention_sizes(layer) | {
            "attn_q_norm": (self.head,),
            "attn_k_norm": (self.head,),
        }


class Gemma3(Qwen3):
    """Norms after attention and the feed-forward block too."""

    architecture: ClassVar = "gemma3"

    def metadata(self) -> Metadata:
        return super().metadata() | {"attention.sliding_window": 1024}

    def feed_forward_sizes(self, layer: int) -> Sizes:
        norms = dict.fromkeys(("post_attention_norm", "post_ffw_norm"), (self.width,))
        return super().feed_forward_sizes(layer) | norms


class Qwen3Moe(Qwen3, Mixture):
    architecture: ClassVar = "qwen3moe"


class GptOss(Mixture):
    architecture: ClassVar = "gpt-oss"
    second_norm: ClassVar = "post_attention_norm"

    def metadata(self) -> Metadata:
        return super().metadata() | {"attention.sliding_window": 128}

    def attention_sizes(self, layer: int) -> Sizes:
        return with_biases(super().attention_sizes(layer)) | {"attn_sinks": (self.heads,)}

    def feed_forward_sizes(self, layer: int) -> Sizes:
        return with_biases(super().feed_forward_sizes(layer))


def with_biases(sizes: Sizes) -> Sizes:
    return sizes | {f"{name}.bias": size[:-1] for name, size in sizes.items()}


class DeepSeek2(Mixture):
    """Latent attention, a dense first layer, and two shared experts."""

    architecture: ClassVar = "deepseek2"
    latent: ClassVar = 512
    rotated: ClassVar = 64

    def metadata(self) -> Metadata:
        return super().metadata() | {
            "attention.key_length": self.latent + self.rotated,
            "attention.value_length": self.latent,
            "attention.key_length_mla": self.head + self.rotated,
            "attention.value_length_mla": self.head,
            "attention.kv_lora_rank": self.latent,
            "attention.q_lora_rank": 0,
            "rope.dimension_count": self.rotated,
            "leading_dense_block_count": 1,
            "expert_shared_count": 2,
        }

    def attention_sizes(self, _layer: int) -> Sizes:
        return {
            "attn_kv_a_norm": (self.latent,),
            "attn_kv_a_mqa": (self.latent + self.rotated, self.width),
            "attn_k_b": (self.heads, self.latent, self.head),
            "attn_v_b": (self.heads, self.head, self.latent),
            "attn_output": (self.width, self.heads * self.head),
            "attn_q": (self.heads * (self.head + self.rotated), self.width),
        }

    def feed_forward_sizes(self, layer: int) -> Sizes:
        if layer == 0:
            return Shape.feed_forward_sizes(self, layer)
        return super().feed_forward_sizes(layer) | {
            "ffn_gate_shexp": (2 * self.expert_width, self.width),
            "ffn_up_shexp": (2 * self.expert_width, self.width),
            "ffn_down_shexp": (self.width, 2 * self.expert_width),
        }


@dataclasses.dataclass(frozen=True)
class Qwen35(Shape):
    """Three layers of the gated delta rule to each one of attention."""

    architecture: ClassVar = "qwen35"
    second_norm: ClassVar = "post_attention_norm"
    state: ClassVar = 128
    value_heads: int = 32

    def metadata(self) -> Metadata:
        return super().metadata() | {
            "rope.dimension_count": 64,
            "rope.dimension_sections": [11, 11, 10, 0],
            "ssm.conv_kernel": 4,
            "ssm.inner_size": self.value_heads * self.state,
            "ssm.state_size": self.state,
            "ssm.time_step_rank": self.value_heads,
            "ssm.group_count": self.value_heads // 2,
        }

    def attention_sizes(self, layer: int) -> Sizes:
        if layer % 4 == 3:
            return super().attention_sizes(layer) | {
                "attn_q": (2 * self.heads * self.head, self.width),
                "attn_q_norm": (self.head,),
                "attn_k_norm": (self.head,),
            }
        values = self.value_heads * self.state
        return {
            "attn_qkv": (2 * values, self.width),
            "attn_gate": (values, self.width),
            "ssm_conv1d": (2 * values, 4),
            "ssm_dt.bias": (self.value_heads,),
            "ssm_a": (self.value_heads,),
            "ssm_beta": (self.value_heads, self.width),
            "ssm_alpha": (self.value_heads, self.width),
            "ssm_norm": (self.state,),
            "ssm_out": (self.width, values),
        }


# Layers, width, feed-forward width, heads, KV heads and vocabulary come first.
SHAPES: dict[str, Shape] = {
    "small": Shape(4, 512, 1536, 4, 2, 4096),
    "small-moe": Qwen3Moe(4, 512, 1536, 4, 2, 4096, experts=16, used=4, expert_width=256),
    "small-gpt-oss": GptOss(
        2, 288, 288, 8, 2, 4096, head_size=64, experts=8, used=4, expert_width=288
    ),
    "small-qwen3.5": Qwen35(4, 512, 1536, 2, 1, 4096, value_heads=4),
    "qwen2.5-0.5b": Qwen2(24, 896, 4864, 14, 2, 151936),
    "1b": Shape(16, 2048, 8192, 32, 8, 128256),
    "qwen3-1.7b": Qwen3(28, 2048, 6144, 16, 8, 151936),
    "gemma3-1b": Gemma3(26, 1152, 6912, 4, 1, 262144, head_size=256),
    "gemma3-4b": Gemma3(34, 2560, 10240, 8, 4, 262144, head_size=256),
    "8b": Shape(32, 4096, 14336, 32, 8, 128256),
    "qwen3-30b-a3b": Qwen3Moe(
        48, 2048, 6144, 32, 4, 151936, head_size=128, experts=128, used=8, expert_width=768
    ),
    "gpt-oss-20b": GptOss(
        24, 2880, 2880, 64, 8, 201088, head_size=64, experts=32, used=4, expert_width=2880
    ),
    "qwen3.5-9b": Qwen35(32, 4096, 12288, 16, 4, 248320),
    "deepseek-v2-lite": DeepSeek2(
        27, 2048, 10944, 16, 1, 102400, experts=64, used=6, expert_width=1408
    ),
}
