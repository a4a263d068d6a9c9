// The nodes of a masked graph, which work on packed pixels (see cpu::MaskedLayer). Each takes the runs of its
// feature map as its last input. A packed tensor keeps its shape in the graph, but uses only its first rows.
#pragma once

#include "ocellus/device.hpp"
#include "runtime/incremental/block_mask.hpp"

namespace ocellus::incremental {

/// The shape of an i32 tensor with room for any runs of such a feature map.
Shape runs_shape(MapSize input, MapSize map);
void write_runs(cpu::PixelRuns runs, const Tensor& tensor);

/// Computes `node` of the lowered graph for the marked pixels, from these inputs.
Ports masked_node(const NodePtr& node, Ports inputs, const Port& runs);
/// Packs the marked pixels of a whole feature map.
Port pack_pixels(const Port& map, const Port& runs);
/// Writes packed pixels to their places in `cache`, which is a parameter, and returns the cache itself.
Port update_cache(const Port& cache, const Port& packed, const Port& runs);

/// The device that runs masked graphs. They are lowered already.
std::shared_ptr<const Device> masked_device();

}  // namespace ocellus::incremental
