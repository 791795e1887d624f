"""What converting IBM's Granite takes beyond Llama: four scales, and a fused tensor split."""

import gguf

from lsp_llm.models.checkpoint import Json, Tensor

HYBRID = "GraniteMoeHybridForCausalLM"
"""The name of every Granite 4 checkpoint, even a plain transformer's."""
_GATE_AND_UP = "shared_mlp.input_linear"
_DOWN = "shared_mlp.output_linear"


def unsupported_part(config: Json) -> str | None:
    """What keeps a hybrid checkpoint from being a plain transformer."""
    layers = config.get("layer_types")
    if not isinstance(layers, list) or any(layer != "attention" for layer in layers):
        return "Mamba layers"
    if config.get("num_local_experts"):
        return "experts"
    if config.get("position_embedding_type") != "rope":
        return "no rotary positions"
    return None


def with_llama_names(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    renamed = {}
    for name, tensor in tensors.items():
        if _GATE_AND_UP in name:
            gate, up = tensor.halves()
            renamed[name.replace(_GATE_AND_UP, "mlp.gate_proj")] = gate
            renamed[name.replace(_GATE_AND_UP, "mlp.up_proj")] = up
        else:
            renamed[name.replace(_DOWN, "mlp.down_proj")] = tensor
    return renamed


def add_scales(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_attention_scale(float(config.get("attention_multiplier", 1)))
    writer.add_embedding_scale(float(config.get("embedding_multiplier", 1)))
    writer.add_residual_scale(float(config.get("residual_multiplier", 1)))
    writer.add_logit_scale(float(config.get("logits_scaling", 1)))
