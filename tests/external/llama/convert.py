"""Downloads SmolVLM 256M and writes it as the two GGUF files that llama.cpp serves."""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches NumPy the weights' bfloat16)
import numpy as np
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from safetensors.numpy import load_file

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
REVISION = "d039ab0d4b9311b617e8ffec1d06c8464364aeb3"
TEXT_PREFIX = "model.text_model."
POSITIONS = "model.vision_model.embeddings.position_embedding.weight"

Weights = dict[str, NDArray[Any]]


def add_weights(writer: gguf.GGUFWriter, names: gguf.TensorNameMap, weights: Weights) -> None:
    for name, values in weights.items():
        renamed = names.get_name(name, try_suffixes=(".weight", ".bias"))
        if renamed is None:
            raise ValueError(f"GGUF has no name for {name}")
        is_matrix = values.ndim == 2 and "position_embedding" not in name
        kind = gguf.GGMLQuantizationType.Q8_0 if is_matrix else gguf.GGMLQuantizationType.F32
        writer.add_tensor(renamed, gguf.quantize(values.astype(np.float32), kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def interleaved(rows: NDArray[Any], heads: int) -> NDArray[Any]:
    """llama.cpp rotates neighbouring channels, where transformers pairs a head's two halves."""
    return rows.reshape(heads, 2, -1, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)


def add_tokenizer(writer: gguf.GGUFWriter, source: Path, size: int) -> None:
    tokenizer = json.loads((source / "tokenizer.json").read_text())
    tokens = [f"[PAD{index}]" for index in range(size)]
    kinds = [gguf.TokenType.NORMAL] * size
    for token, index in tokenizer["model"]["vocab"].items():
        tokens[index] = token
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]], kinds[added["id"]] = added["content"], gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer, quiet=True)


def write_language_model(path: Path, source: Path, text: dict[str, Any], weights: Weights) -> None:
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(text["num_hidden_layers"])
    writer.add_context_length(text["max_position_embeddings"])
    writer.add_embedding_length(text["hidden_size"])
    writer.add_feed_forward_length(text["intermediate_size"])
    writer.add_head_count(text["num_attention_heads"])
    writer.add_head_count_kv(text["num_key_value_heads"])
    writer.add_rope_freq_base(text["rope_theta"])
    writer.add_layer_norm_rms_eps(text["rms_norm_eps"])
    add_tokenizer(writer, source, text["vocab_size"])
    own = {"lm_head.weight": weights["lm_head.weight"]}
    for name, values in weights.items():
        if name.startswith(TEXT_PREFIX):
            if name.endswith(("q_proj.weight", "k_proj.weight")):
                values = interleaved(values, len(values) // text["head_dim"])
            own[name.replace(TEXT_PREFIX, "model.")] = values
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, text["num_hidden_layers"])
    add_weights(writer, names, own)


def write_vision_model(path: Path, config: dict[str, Any], weights: Weights) -> None:
    vision = config["vision_config"]
    writer = gguf.GGUFWriter(path, "clip")
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type("idefics3")
    writer.add_vision_projection_dim(config["text_config"]["hidden_size"])
    writer.add_vision_projector_scale_factor(config["scale_factor"])
    # The model would cut a picture into up to 17 tiles, which takes minutes on a CPU. Here it
    # sees one tile of half the size, with every second row and column of positions.
    writer.add_vision_image_size(vision["image_size"] // 2)
    writer.add_vision_preproc_image_size(vision["image_size"] // 2)
    writer.add_vision_patch_size(vision["patch_size"])
    writer.add_vision_embedding_length(vision["hidden_size"])
    writer.add_vision_feed_forward_length(vision["intermediate_size"])
    writer.add_vision_block_count(vision["num_hidden_layers"])
    writer.add_vision_head_count(vision["num_attention_heads"])
    writer.add_vision_attention_layernorm_eps(vision["layer_norm_eps"])
    writer.add_vision_image_mean([0.5] * 3)
    writer.add_vision_image_std([0.5] * 3)
    writer.add_vision_use_gelu(True)
    prefixes = ("model.vision_model.", "model.connector.")
    own = {name: values for name, values in weights.items() if name.startswith(prefixes)}
    side = vision["image_size"] // vision["patch_size"]
    halved = own[POSITIONS].reshape(side, side, -1)[::2, ::2]
    own[POSITIONS] = halved.reshape(-1, vision["hidden_size"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, vision["num_hidden_layers"])
    add_weights(writer, names, own)


def main(folder: Path) -> None:
    wanted = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
    source = Path(snapshot_download(MODEL, revision=REVISION, allow_patterns=wanted))
    config = json.loads((source / "config.json").read_text())
    weights = load_file(source / "model.safetensors")
    write_language_model(folder / "language.gguf", source, config["text_config"], weights)
    write_vision_model(folder / "vision.gguf", config, weights)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
