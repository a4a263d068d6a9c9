#pragma once

#include "runtime/execution/device.hpp"

namespace ocellus::cpu {

class CpuDevice : public Device {};

}  // namespace ocellus::cpu
