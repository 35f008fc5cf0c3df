"""Exports SAM 2.1 tiny as four graphs that point into Meta's model.safetensors.

    python models/export_sam2.py        rewrites models/sam2.1-tiny/*.onnx

The graphs compute what `transformers` does, with two rearrangements that save work and change
only rounding. They are compared with the original before they are saved.
"""

import json
import math
import os
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from quantise import quantised
from torch import Tensor
from torch.nn import functional
from transformers import Sam2VideoConfig, Sam2VideoModel
from transformers.models.sam2 import modeling_sam2 as image_parts
from transformers.models.sam2_video import modeling_sam2_video as video_parts
from weightless import save_weightless, trace

FOLDER = Path(__file__).parent
MANIFEST = json.loads((FOLDER / "sam2.1-tiny.json").read_text())
SIDE = MANIFEST["settings"]["side"]
CELLS = SIDE // 16


def load_model() -> Sam2VideoModel:
    """The published model, set up for pictures of SIDE pixels."""
    repository, revision = MANIFEST["source"]["repository"], MANIFEST["source"]["revision"]
    config = Sam2VideoConfig.from_pretrained(repository, revision=revision)
    config.image_size = config.prompt_encoder_config.image_size = SIDE
    config.vision_config.backbone_config.image_size = [SIDE, SIDE]
    config.vision_config.backbone_feature_sizes = [[CELLS * n, CELLS * n] for n in (4, 2, 1)]
    config.memory_attention_rope_feat_sizes = [CELLS, CELLS]
    return Sam2VideoModel.from_pretrained(repository, revision=revision, config=config).eval()


def frequencies(count: int) -> Tensor:
    return 10000 ** -(torch.arange(count) / count)


def sines(channels: int) -> Tensor:
    """SAM 2's position code along one side of the grid of cells."""
    angles = (torch.arange(CELLS) + 1) / (CELLS + 1e-6) * 2 * math.pi
    phases = angles[:, None] * frequencies(channels // 2)
    return torch.stack((phases.sin(), phases.cos()), 2).flatten(1)


def per_cell(code: Tensor, rows_first: bool) -> Tensor:
    """Each cell's code: that of its row and that of its column, joined."""
    rows, columns = code[:, None].repeat(1, CELLS, 1), code[None].repeat(CELLS, 1, 1)
    joined = torch.cat((rows, columns) if rows_first else (columns, rows), 2)
    return joined.reshape(CELLS * CELLS, -1)


class Part(torch.nn.Module):
    def __init__(self, model: Sam2VideoModel) -> None:
        super().__init__()
        self.model = model


class Encoder(Part):
    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        backbone, decoder = self.model.vision_encoder.backbone, self.model.mask_decoder
        tokens = backbone.patch_embed(image) + backbone._get_pos_embed((SIDE // 4, SIDE // 4))
        side, stages = SIDE // 4, []
        for index, block in enumerate(backbone.blocks):
            tokens = self.block(block, tokens, side)
            side //= 2 if block.query_stride else 1
            if index in backbone.stage_ends:
                stages.append(tokens)
        levels, _ = self.model.vision_encoder.neck(stages)
        return decoder.conv_s0(levels[3]), decoder.conv_s1(levels[2]), levels[1]

    @staticmethod
    def block(block: image_parts.Sam2MultiScaleBlock, tokens: Tensor, side: int) -> Tensor:
        """A Hiera block that projects before it pads to whole windows, not after."""
        attention, channels = block.attn, block.dim_out
        heads, pool = attention.num_attention_heads, 2 if block.query_stride else 1
        window = block.window_size or side
        count = -(-side // window)
        padding = count * window - side

        normed = block.layer_norm1(tokens)
        if block.dim != channels:
            tokens = image_parts.do_pool(block.proj(normed), block.query_stride)
        projected = functional.linear(normed, attention.qkv.weight)
        if padding:
            projected = functional.pad(projected, (0, 0, 0, padding, 0, padding))
        query, key, value = (projected + attention.qkv.bias).split(channels, -1)
        query = image_parts.do_pool(query, block.query_stride)

        def windows(grid: Tensor, width: int) -> Tensor:
            cut = grid.reshape(count, width, count, width, heads, channels // heads)
            return cut.permute(0, 2, 4, 1, 3, 5).reshape(-1, width * width, channels // heads)

        window, key, value = window // pool, windows(key, window), windows(value, window)
        weights = (windows(query, window) @ key.transpose(1, 2) * attention.scale).softmax(-1)
        mixed = (weights @ value).reshape(count, count, heads, window, window, channels // heads)
        mixed = mixed.permute(0, 3, 1, 4, 2, 5).reshape(1, count * window, count * window, channels)
        if padding:
            mixed = mixed[:, : side // pool, : side // pool]
        tokens = tokens + attention.proj(mixed)
        return tokens + block.mlp(block.layer_norm2(tokens))


class Decoder(Part):
    """All four masks for each set of points. `fresh` is 1 for features that saw no memory."""

    def forward(
        self,
        fine: Tensor,
        medium: Tensor,
        coarse: Tensor,
        fresh: Tensor,
        points: Tensor,
        labels: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        model, decoder = self.model, self.model.mask_decoder
        sparse, dense = model.prompt_encoder(points[None], labels[None].long(), None, None)
        fixed = (decoder.obj_score_token, decoder.iou_token, decoder.mask_tokens)
        outputs = torch.cat([token.weight for token in fixed]).expand(1, points.shape[0], -1, -1)
        image = coarse + fresh * model.no_memory_embedding.reshape(1, -1, 1, 1) + dense
        tokens, image = decoder.transformer(
            point_embeddings=torch.cat((outputs, sparse), 2).transpose(0, 1),
            image_embeddings=image.expand(points.shape[0], -1, -1, -1),
            image_positional_embeddings=model.get_image_wide_positional_embeddings(),
            attention_similarity=None,
        )
        tokens = tokens[:, 0]
        image = image.transpose(2, 3).reshape(-1, 256, CELLS, CELLS)
        image = functional.gelu(decoder.upscale_layer_norm(decoder.upscale_conv1(image) + medium))
        image = functional.gelu(decoder.upscale_conv2(image) + fine)
        filters = [mlp(tokens[:, 2 + n]) for n, mlp in enumerate(decoder.output_hypernetworks_mlps)]
        masks = (torch.stack(filters, 1) @ image.flatten(2)).reshape(-1, 4, SIDE // 4, SIDE // 4)
        presence = decoder.pred_obj_score_head(tokens[:, 0])
        pointers = model.object_pointer_proj(tokens[:, 2:6])
        pointers = torch.where(presence[:, None] > 0, pointers, model.no_object_pointer)
        return masks, decoder.iou_prediction_head(tokens[:, 1]), pointers, presence[:, 0]


class Memorise(Part):
    """One frame's memory of an object. `sure` is 1 for a prompted mask, which is made binary."""

    def forward(self, coarse: Tensor, mask: Tensor, sure: Tensor, present: Tensor) -> Tensor:
        model, config = self.model, self.model.config
        logits = functional.interpolate(mask, size=(SIDE, SIDE), mode="bilinear")
        share = sure * (logits > 0).float() + (1 - sure) * logits.sigmoid()
        share = share * config.sigmoid_scale_for_mem_enc + config.sigmoid_bias_for_mem_enc
        memory = model.memory_encoder(coarse, share)[0].flatten(2).transpose(1, 2)
        return memory + (1 - present) * model.occlusion_spatial_embedding_parameter


class Recall(Part):
    """Memory attention. An age is 0 for a prompted frame, else steps back from 1 to 6."""

    def __init__(self, model: Sam2VideoModel) -> None:
        super().__init__(model)
        # As buffers the tables stay small; the exporter would store constants spread over all cells.
        self.picture_code = torch.nn.Buffer(sines(128))
        self.memory_code = torch.nn.Buffer(sines(32))
        self.turns = torch.nn.Buffer(torch.arange(CELLS)[:, None] * frequencies(64))
        self.rates = torch.nn.Buffer(frequencies(64).repeat_interleave(2))

    def forward(
        self, coarse: Tensor, memories: Tensor, ages: Tensor, pointers: Tensor, offsets: Tensor
    ) -> Tensor:
        model, stack = self.model, self.model.memory_attention
        tokens = coarse.reshape(256, -1).T + 0.1 * per_cell(self.picture_code, rows_first=True)
        turns = per_cell(self.turns, rows_first=False)
        cos, sin = turns.cos(), turns.sin()

        def rotated(vectors: Tensor) -> Tensor:
            """The rotary position code. Queries and keys are reordered alike, which is harmless."""
            even, odd = vectors.reshape(-1, CELLS * CELLS, 128, 2).permute(3, 0, 1, 2).unbind(0)
            return torch.cat((even * cos - odd * sin, odd * cos + even * sin), 2).reshape(-1, 256)

        slots = torch.remainder(ages.long() + model.num_maskmem - 1, model.num_maskmem)
        placed = memories + per_cell(self.memory_code, rows_first=True)
        placed = placed + model.memory_temporal_positional_encoding[slots, 0]
        span = model.config.max_object_pointers_in_encoder - 1
        phases = offsets.reshape(-1, 1) / span * self.rates
        when = torch.cat((phases.sin(), phases.cos()), 1)
        when = model.temporal_positional_encoding_projection_layer(when)
        dated = (pointers.reshape(-1, 4, 64) + when.reshape(-1, 1, 64)).reshape(-1, 64)
        values = torch.cat((memories.reshape(-1, 64), pointers.reshape(-1, 64)))

        for layer in stack.layers:
            own, cross = layer.self_attn, layer.cross_attn_image
            normed = layer.layer_norm1(tokens)
            scores = rotated(own.q_proj(normed)) @ rotated(own.k_proj(normed)).T * own.scaling
            tokens = tokens + own.o_proj(scores.softmax(1) @ own.v_proj(normed))
            unrotated = cross.k_proj(dated).reshape(-1, 128, 2).transpose(1, 2).reshape(-1, 256)
            keys = torch.cat((rotated(cross.k_proj(placed)), unrotated))
            scores = rotated(cross.q_proj(layer.layer_norm2(tokens))) @ keys.T * cross.scaling
            # Weights sum to one, so values can be mixed in 64 channels and widened afterwards.
            tokens = tokens + cross.o_proj(cross.v_proj(scores.softmax(1) @ values))
            tokens = tokens + layer.linear2(layer.linear1(layer.layer_norm3(tokens)).relu())
        return stack.layer_norm(tokens).T.reshape(1, 256, CELLS, CELLS)


def compare_with_original(model: Sam2VideoModel, image: Tensor, points: Tensor) -> None:
    """Clicks on one frame and tracks into the next, with our parts and with the model."""
    session = video_parts.Sam2VideoInferenceSession(
        video=image.expand(16, -1, -1, -1), video_height=SIDE, video_width=SIDE, dtype=torch.float32
    )
    one, zero, labels = torch.ones(1), torch.zeros(1), torch.ones(1, 1)
    prompt = {"point_coords": points[None], "point_labels": labels[None].int()}
    session.add_point_inputs(session.obj_id_to_idx(1), 0, prompt)
    session.obj_with_new_inputs = [1]
    clicked, tracked = (model(session, frame_idx=frame).pred_masks[0, 0] for frame in (0, 1))

    fine, medium, coarse = Encoder(model)(image)
    masks, quality, pointers, _ = Decoder(model)(fine, medium, coarse, one, points, labels)
    best = 1 + int(quality[0, 1:].argmax())
    torch.testing.assert_close(masks[0, best], clicked, atol=1e-2, rtol=0)
    memory = Memorise(model)(coarse, masks[:, best : best + 1], one, one)
    recalled = Recall(model)(coarse, memory, zero, pointers[:, best], one)
    masks, quality, _, _ = Decoder(model)(fine, medium, recalled, zero, 0 * points, -labels)
    # The original rounds its memories to bfloat16.
    torch.testing.assert_close(masks[0, 1 + quality[0, 1:].argmax()], tracked, atol=0.2, rtol=0)


def compare_with_graph(part: Part, graph: bytes, inputs: dict[str, Tensor]) -> None:
    """The exporter can write a graph that does not load, or that computes something else."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    feed = {name: tensor.numpy() for name, tensor in inputs.items()}
    found, expected = onnxruntime.InferenceSession(graph).run(None, feed), part(**inputs)
    for ours, theirs in zip(found, [expected] if len(found) == 1 else expected, strict=True):
        torch.testing.assert_close(torch.from_numpy(ours), theirs, atol=1e-2, rtol=0)


@torch.no_grad()
def main() -> None:
    torch.manual_seed(0)
    model = load_model()
    image = 0.1 * torch.randn(1, 3, SIDE, SIDE)
    image[:, 0, 100:300, 150:400] += 2
    compare_with_original(model, image, torch.tensor([[[250.0, 200.0]]]))

    fine, medium, coarse = Encoder(model)(image)
    one, rand = torch.ones(1), torch.rand
    decoded = {name: {0: "sets"} for name in MANIFEST["graphs"]["decoder"]["outputs"]}
    parts = {
        "encoder": (Encoder, [image], {}),
        "decoder": (
            Decoder,
            [fine, medium, coarse, one, rand(2, 3, 2), torch.ones(2, 3)],
            decoded | {name: {0: "sets", 1: "points"} for name in ("points", "labels")},
        ),
        "memorise": (Memorise, [coarse, rand(1, 1, SIDE // 4, SIDE // 4), one, one.clone()], {}),
        "recall": (
            Recall,
            [coarse, rand(2, CELLS * CELLS, 64), torch.ones(2), rand(3, 256), torch.ones(3)],
            {name: {0: "frames"} for name in ("memories", "ages")}
            | {name: {0: "pointed"} for name in ("pointers", "offsets")},
        ),
    }
    source = MANIFEST["source"]
    weights = hf_hub_download(
        source["repository"], "model.safetensors", revision=source["revision"]
    )
    for name, (part, examples, axes) in parts.items():
        entry = MANIFEST["graphs"][name]
        inputs = dict(zip(entry["inputs"], examples, strict=True))
        graph = trace(part(model), inputs, entry["outputs"], axes)
        compare_with_graph(part(model), graph.SerializeToString(), inputs)
        save_weightless(graph, Path(weights), FOLDER / entry["file"])
        if "cpu_file" in entry:
            (FOLDER / entry["cpu_file"]).write_bytes(quantised(graph).SerializeToString())


if __name__ == "__main__":
    main()
