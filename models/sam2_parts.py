"""SAM 2.1 tiny in parts that export well.

They compute what `transformers` does, with rearrangements that save work and change only rounding.
"""

import json
import math
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional
from transformers import Sam2VideoConfig, Sam2VideoModel
from transformers.models.sam2 import modeling_sam2 as image_parts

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
    # `repeat` would export as Shape nodes.
    rows, columns = code[:, None] + 0 * code, code + 0 * code[:, None]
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
        weights, biases = attention.qkv.weight.split(channels), attention.qkv.bias.split(channels)
        # A bias of the keys cancels in the softmax, and that of the values is added after mixing.
        query = functional.linear(normed, weights[0], biases[0])
        key, value = functional.linear(normed, weights[1]), functional.linear(normed, weights[2])
        if padding:
            pads = (0, 0, 0, padding, 0, padding)
            query, key, value = (functional.pad(it, pads) for it in (query, key, value))
        query = image_parts.do_pool(query, block.query_stride)

        def windows(grid: Tensor, width: int) -> Tensor:
            cut = grid.reshape(count, width, count, width, heads, channels // heads)
            return cut.permute(0, 2, 4, 1, 3, 5).reshape(-1, width * width, channels // heads)

        window, key, value = window // pool, windows(key, window), windows(value, window)
        shares = (windows(query, window) @ key.transpose(1, 2) * attention.scale).softmax(-1)
        mixed = (shares @ value).reshape(count, count, heads, window, window, channels // heads)
        mixed = mixed.permute(0, 3, 1, 4, 2, 5).reshape(1, count * window, count * window, channels)
        if padding:
            mixed = mixed[:, : side // pool, : side // pool]
        bias = attention.proj.bias + (attention.proj.weight * biases[2]).sum(1)
        tokens = tokens + functional.linear(mixed, attention.proj.weight, bias)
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
