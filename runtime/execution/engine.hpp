#pragma once

#include "ocellus/device.hpp"

namespace ocellus {

/// The device's own engine if it has one, and otherwise the executor. `model` is rewritten on the way.
std::shared_ptr<const Engine> compile_engine(Model model, std::shared_ptr<const Device> device, int threads);

/// As run_async(). A task that waits for a device which offloads gets a thread outside the budget, so that it
/// keeps no core from working.
void start_task(const Capacity& device, std::function<void()> task);

}  // namespace ocellus
