// The inference runtime: reading, building, editing and running models. It needs no GStreamer. Include this
// header, as the parts below may be divided differently in a later release.
#pragma once

#include "ocellus/runtime/builder.hpp"
#include "ocellus/runtime/control_flow.hpp"
#include "ocellus/runtime/core.hpp"
#include "ocellus/runtime/error.hpp"
#include "ocellus/runtime/ir.hpp"
#include "ocellus/runtime/onnx.hpp"
#include "ocellus/runtime/passes.hpp"
#include "ocellus/runtime/processor.hpp"
