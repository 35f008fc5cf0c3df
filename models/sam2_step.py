"""One step of SAM 2 for a batch of objects: recall, decode, choose and memorise.

Memory attention runs on tokens that are single cells near an object's outline, and means of 2x2
or 4x4 cells elsewhere. The caller names them as nodes: first the blocks of 4x4 row by row, then
those of 2x2, then the cells. With every cell as a token, this is SAM 2's own arithmetic.

No size is read from a tensor, so the graph has no `Shape` node and can be replayed on a GPU.
"""

from typing import Any

import torch
from sam2_parts import CELLS, MANIFEST, SIDE, Part, frequencies, per_cell, sines
from torch import Tensor
from torch.nn import functional
from transformers import Sam2VideoModel

AREA = CELLS * CELLS
# Two prompts and three recent frames; two prompts and fifteen recent frames.
MEMORIES, POINTERS = 5, 17
# The score of a slot that is empty, and the logit of an absent object.
UNSEEN, ABSENT = -1e4, -1024.0


def nodes(cells: Tensor) -> Tensor:
    """From a row for each cell to one for each node."""
    grid = cells.T.reshape(1, -1, CELLS, CELLS)
    means = [functional.avg_pool2d(grid, n).reshape(-1, AREA // n**2).T for n in (4, 2)]
    return torch.cat((*means, cells))


def turned(layer: Any, tokens: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """A projection with the rotary position code, which puts its even channels first."""
    even, odd = halved(layer, tokens).split(128, -1)
    return torch.cat((even * cos - odd * sin, odd * cos + even * sin), -1)


def halved(layer: Any, tokens: Tensor) -> Tensor:
    order = torch.cat((torch.arange(0, 256, 2), torch.arange(1, 256, 2)))
    return functional.linear(tokens, layer.weight[order], layer.bias[order])


def attend(
    layer: Any, query: Tensor, key: Tensor, value: Tensor, counts: tuple[int, int]
) -> Tensor:
    """The decoder's attention. `counts` has the number of queries and of keys."""
    heads, width = layer.num_attention_heads, layer.head_dim
    query = (layer.q_proj(query) * layer.scaling).reshape(-1, counts[0], heads, width)
    key = layer.k_proj(key).reshape(-1, counts[1], heads, width)
    value = layer.v_proj(value).reshape(-1, counts[1], heads, width)
    weights = (query.transpose(1, 2) @ key.permute(0, 2, 3, 1)).softmax(-1)
    mixed = (weights @ value.transpose(1, 2)).transpose(1, 2)
    result: Tensor = layer.o_proj(mixed.reshape(-1, counts[0], heads * width))
    return result


class Step(Part):
    """An age is 0 for a prompted frame, else steps back. It and an offset are -1 in an empty slot."""

    def __init__(self, model: Sam2VideoModel, tokens: int = MANIFEST["settings"]["tokens"][1]):
        super().__init__(model)
        self.remembered = MEMORIES * tokens
        # As buffers the tables stay small; the exporter would store constants spread over all cells.
        self.picture_code = torch.nn.Buffer(sines(128))
        self.memory_code = torch.nn.Buffer(sines(32))
        self.turns = torch.nn.Buffer(torch.arange(CELLS)[:, None] * frequencies(64))
        self.rates = torch.nn.Buffer(frequencies(64).repeat_interleave(2))
        self.centres = torch.nn.Buffer((torch.arange(CELLS)[:, None] + 0.5) / CELLS * 2 - 1)
        areas = [torch.full((AREA // n**2,), float(n**2)) for n in (4, 2, 1)]
        self.weights = torch.nn.Buffer(torch.cat(areas).log())

    def forward(
        self,
        fine: Tensor,
        medium: Tensor,
        coarse: Tensor,
        tokens: Tensor,
        owners: Tensor,
        memories: Tensor,
        places: Tensor,
        ages: Tensor,
        pointers: Tensor,
        offsets: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        model = self.model
        cells = coarse.reshape(256, AREA).T + 0.1 * per_cell(self.picture_code, rows_first=True)
        change = self.recall(cells, tokens.long(), memories, places.long(), ages, pointers, offsets)
        # `owners` counts through the tokens of the whole batch.
        recalled = model.memory_attention.layer_norm(cells + change.reshape(-1, 256)[owners.long()])
        mask, pointer, presence = self.decode(fine, medium, recalled)
        present = (presence > 0) & (mask.amax(2) > 0)
        mask = torch.where(present[:, None], mask, ABSENT).reshape(-1, 1, SIDE // 4, SIDE // 4)
        return mask, pointer, present.float(), self.memorise(coarse, mask, present.float())

    def recall(
        self,
        cells: Tensor,
        tokens: Tensor,
        memories: Tensor,
        places: Tensor,
        ages: Tensor,
        pointers: Tensor,
        offsets: Tensor,
    ) -> Tensor:
        """What memory attention adds to each token. A token counts once for each of its cells."""
        model, count = self.model, self.remembered
        turns = per_cell(self.turns, rows_first=False)
        cos, sin = nodes(turns.cos()), nodes(turns.sin())
        here, flat = (cos[tokens], sin[tokens]), places.reshape(-1, count)
        there = (cos[flat], sin[flat])

        # The code of a prompted frame is the last one.
        when = model.memory_temporal_positional_encoding[:, 0][(ages - 1).long()]
        placed = memories + nodes(per_cell(self.memory_code, rows_first=True))[places] + when
        placed = placed.reshape(-1, count, 64)
        span = model.config.max_object_pointers_in_encoder - 1
        phases = offsets[..., None] / span * self.rates
        when = torch.cat((phases.sin(), phases.cos()), 2)
        when = model.temporal_positional_encoding_projection_layer(when)
        dated = (pointers.reshape(-1, POINTERS, 4, 64) + when[:, :, None]).reshape(
            -1, 4 * POINTERS, 64
        )
        values = (memories.reshape(-1, count, 64), pointers.reshape(-1, 4 * POINTERS, 64))
        of_memories = self.weights[places] + ages.clamp(max=0)[..., None] * -UNSEEN
        of_pointers = offsets.clamp(max=0)[..., None] * torch.full(
            (4,), -UNSEEN, dtype=offsets.dtype
        )
        weights = (of_memories.reshape(-1, 1, count), of_pointers.reshape(-1, 1, 4 * POINTERS))
        all_values, all_weights = torch.cat(values, 1), torch.cat(weights, 2)

        state = first = nodes(cells)[tokens]
        for layer in model.memory_attention.layers:
            own, cross = layer.self_attn, layer.cross_attn_image
            normed = layer.layer_norm1(state)
            query, key = turned(own.q_proj, normed, *here), turned(own.k_proj, normed, *here)
            scores = query @ key.transpose(1, 2) * own.scaling + self.weights[tokens][:, None]
            state = state + own.o_proj(scores.softmax(2) @ own.v_proj(normed))
            key = torch.cat((turned(cross.k_proj, placed, *there), halved(cross.k_proj, dated)), 1)
            query = turned(cross.q_proj, layer.layer_norm2(state), *here)
            scores = query @ key.transpose(1, 2) * cross.scaling + all_weights
            # Weights sum to one, so values can be mixed in 64 channels and widened afterwards.
            state = state + cross.o_proj(cross.v_proj(scores.softmax(2) @ all_values))
            state = state + layer.linear2(layer.linear1(layer.layer_norm3(state)).relu())
        return state - first

    def decode(self, fine: Tensor, medium: Tensor, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The best of the three readings with no point: its cells in a row, pointer and presence."""
        model, decoder = self.model, self.model.mask_decoder
        prompts, stack = model.prompt_encoder, decoder.transformer
        fixed = (decoder.obj_score_token, decoder.iou_token, decoder.mask_tokens)
        start = torch.cat([it.weight for it in (*fixed, *[prompts.not_a_point_embed] * 2)])[None]
        phases = per_cell(self.centres, rows_first=False) * 2 * torch.pi
        phases = phases @ model.shared_image_embedding.positional_embedding
        code = torch.cat((phases.sin(), phases.cos()), 1)
        image, tokens = image + prompts.no_mask_embed.weight, start
        for layer in stack.layers:
            placed = tokens if layer.skip_first_layer_pe else tokens + start
            mixed = attend(layer.self_attn, placed, placed, tokens, (8, 8))
            tokens = layer.layer_norm1(mixed if layer.skip_first_layer_pe else tokens + mixed)
            keys = image + code
            mixed = attend(layer.cross_attn_token_to_image, tokens + start, keys, image, (8, AREA))
            tokens = layer.layer_norm2(tokens + mixed)
            tokens = layer.layer_norm3(tokens + layer.mlp(tokens))
            mixed = attend(layer.cross_attn_image_to_token, keys, tokens + start, tokens, (AREA, 8))
            image = layer.layer_norm4(image + mixed)
        mixed = attend(
            stack.final_attn_token_to_image, tokens + start, image + code, image, (8, AREA)
        )
        tokens = stack.layer_norm_final_attn(tokens + mixed)

        quality = decoder.iou_prediction_head(tokens[:, 1:2])[..., 1:]
        best = (quality.argmax(2, keepdim=True) == torch.arange(3)).to(quality.dtype)
        mlps = decoder.output_hypernetworks_mlps
        filters = torch.cat([mlps[n](tokens[:, 2 + n : 3 + n]) for n in (1, 2, 3)], 1)
        image = image.transpose(1, 2).reshape(-1, 256, CELLS, CELLS)
        image = functional.gelu(decoder.upscale_layer_norm(decoder.upscale_conv1(image) + medium))
        image = functional.gelu(decoder.upscale_conv2(image) + fine)
        mask = best @ filters @ image.reshape(-1, 32, 16 * AREA)
        presence = decoder.pred_obj_score_head(tokens[:, 0])
        pointer = model.object_pointer_proj((best @ tokens[:, 3:6]).reshape(-1, 256))
        return mask, torch.where(presence > 0, pointer, model.no_object_pointer), presence

    def memorise(self, coarse: Tensor, mask: Tensor, present: Tensor) -> Tensor:
        model, config = self.model, self.model.config
        share = functional.interpolate(mask, scale_factor=4.0, mode="bilinear").sigmoid()
        share = share * config.sigmoid_scale_for_mem_enc + config.sigmoid_bias_for_mem_enc
        memory = model.memory_encoder(coarse, share)[0].reshape(-1, 64, AREA).transpose(1, 2)
        absence = (1 - present[..., None]) * model.occlusion_spatial_embedding_parameter
        result: Tensor = memory + absence
        return result
