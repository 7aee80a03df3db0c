"""The GPU's kernels for a backbone's layers. No shape depends on a sequence's length."""

# Triton reads annotations as its own types, so tensors, which are pointers here, have none.
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-decorators

import triton
import triton.language as tl


@triton.jit
def add_and_normalise(
    stream, update, gain, bias, output, epsilon, width: tl.constexpr, padded: tl.constexpr
):
    """For one row: add `update` to the float32 stream, and write the stream's layer norm."""
    columns = tl.arange(0, padded)
    at, is_real = tl.program_id(0) * width + columns, columns < width
    x = tl.load(stream + at, is_real, 0.0) + tl.load(update + at, is_real, 0.0).to(tl.float32)
    tl.store(stream + at, x, is_real)
    x = tl.where(is_real, x - tl.sum(x, 0) / width, 0.0)
    x *= tl.rsqrt(tl.sum(x * x, 0) / width + epsilon)
    x = x * tl.load(gain + columns, is_real, 0.0) + tl.load(bias + columns, is_real, 0.0)
    tl.store(output + at, x.to(output.dtype.element_ty), is_real)


@triton.jit
def store(
    key,
    value,
    keys,
    values,
    new_slots,
    key_stride,
    value_stride,
    width: tl.constexpr,
    padded: tl.constexpr,
):
    """For one row: put its key and value, of all heads, into its slot."""
    row, columns = tl.program_id(0), tl.arange(0, padded)
    at, is_real = tl.load(new_slots + row) * width + columns, columns < width
    tl.store(keys + at, tl.load(key + row * key_stride + columns, is_real), is_real)
    tl.store(values + at, tl.load(value + row * value_stride + columns, is_real), is_real)


@triton.jit
def attend(
    query,
    keys,
    values,
    slots,
    lanes,
    positions,
    tile_sizes,
    output,
    query_stride,
    lane_stride,
    scale,
    heads: tl.constexpr,
    kv_heads: tl.constexpr,
    width: tl.constexpr,
    padded: tl.constexpr,
    tile: tl.constexpr,
    block: tl.constexpr,
):
    """For one head and the tile of rows that starts at one row: flash attention, in place.

    Only slots up to the tile's last position are loaded, for an unwritten one may hold NaN.
    """
    first, head = tl.program_id(0), tl.program_id(1)
    size = tl.load(tile_sizes + first).to(tl.int32)
    position = tl.load(positions + first).to(tl.int32)
    own_slots = slots + tl.load(lanes + first) * lane_stride
    if size > 0:
        rows, columns = tl.arange(0, tile)[:, None], tl.arange(0, padded)[None, :]
        is_real = (rows < size) & (columns < width)
        q = tl.load(query + (first + rows) * query_stride + head * width + columns, is_real, 0.0)
        top, mass = tl.full([tile], -1e30, tl.float32), tl.zeros([tile], tl.float32)
        sums = tl.zeros([tile, padded], tl.float32)
        for start in range(0, position + size, block):
            places = start + tl.arange(0, block)
            is_written = places < position + size
            slot = tl.load(own_slots + places, is_written, 0)[:, None]
            at = (slot * kv_heads + head // (heads // kv_heads)) * width + columns
            is_loaded = is_written[:, None] & (columns < width)
            k = tl.load(keys + at, is_loaded, 0.0)
            # "ieee" keeps float32 whole, and means nothing to the other formats.
            scores = tl.dot(q, tl.trans(k), input_precision="ieee") * scale
            scores = tl.where(places[None, :] <= position + rows, scores, -1e30)
            new_top = tl.maximum(top, tl.max(scores, 1))
            weights, fade = tl.exp(scores - new_top[:, None]), tl.exp(top - new_top)
            v = tl.load(values + at, is_loaded, 0.0)
            sums = sums * fade[:, None] + tl.dot(weights.to(v.dtype), v, input_precision="ieee")
            mass, top = mass * fade + tl.sum(weights, 1), new_top
        at_output = ((first + rows) * heads + head) * width + columns
        tl.store(output + at_output, (sums / mass[:, None]).to(q.dtype), is_real)
