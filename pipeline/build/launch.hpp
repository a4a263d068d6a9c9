// A source as a gst-launch line, for `--print-launch`. It has the elements that `ocellus run` builds, but the
// outputs are branches of a tee instead of pipelines of their own.
#pragma once

#include "ocellus/api.h"
#include "pipeline/config/config.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

std::string launch_line(Source source);
/// The source's line as a gst-launch-1.0 command, quoted for the shell.
std::string launch_command(const Source& source);

}  // namespace pipeline
}  // namespace ocellus
