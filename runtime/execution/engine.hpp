// Compiles a model into an Engine for a device, and starts asynchronous work for it.
#pragma once

#include "ocellus/device.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// Returns `device`, or its variant for these settings.
std::shared_ptr<const Device> configured(std::shared_ptr<const Device> device, ComputePrecision precision,
                                         const DeviceOptions& options);

/// Returns the device's own engine if it has one, and otherwise a Program. `model` is rewritten in place.
std::shared_ptr<const Engine> compile_engine(Model model, std::shared_ptr<const Device> device, int threads);

bool has_static_inputs(const Model& model);
/// Returns an engine that calls compile_engine() with static shapes, when an inference first has them.
std::shared_ptr<const Engine> compile_for_each_shape(Model model, std::shared_ptr<const Device> device,
                                                     int threads);

/// Like run_async(). If the device offloads (computes off the host, as a GPU does), the task mostly waits for
/// it, so it gets a thread outside the worker pool and does not block a worker.
void start_task(const Capacity& device, std::function<void()> task);

}  // namespace ocellus
