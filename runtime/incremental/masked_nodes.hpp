// The nodes of a masked graph (see masked_graph.hpp). They work on packed tensors, which hold only the marked
// pixels, one per row. Each node's last input lists those pixels as runs (cpu::PixelRun). A packed tensor
// keeps its shape in the graph, but uses only its first rows.
#pragma once

#include "ocellus/device.hpp"
#include "runtime/incremental/block_mask.hpp"

namespace ocellus::incremental {

/// The shape of an i32 tensor with room for the most runs that a feature map of size `map` can have.
Shape runs_shape(MapSize input, MapSize map);
void write_runs(cpu::PixelRuns runs, const Tensor& tensor);

/// Computes `node` of the lowered graph for the marked pixels, from these inputs.
Ports masked_node(const NodePtr& node, Ports inputs, const Port& runs);
/// Packs the marked pixels of a whole feature map.
Port pack_pixels(const Port& map, const Port& runs);
/// Writes packed pixels to their places in `cache`, which is a parameter, and returns the cache itself.
Port update_cache(const Port& cache, const Port& packed, const Port& runs);

/// The device that runs masked graphs. They are lowered already.
std::shared_ptr<const Device> masked_device(ComputePrecision precision);

}  // namespace ocellus::incremental
