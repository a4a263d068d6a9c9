#include "tools/command/command.hpp"

namespace ocellus::command {

void as_runtime_failure(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::bad_alloc&) {
    throw RuntimeFailure("out of memory");
  } catch (const std::exception& error) {
    throw RuntimeFailure(error.what());
  }
}

Command ocellus_command() {
  return {
      .name = "ocellus",
      .summary = "Ocellus runs neural networks on video and audio.",
      .subcommands = {init_command(), run_command(), check_command(), capacity_command(), reload_command(),
                      events_command(), counts_command(), schema_command(), detect_command(), eval_command(),
                      inspect_command(), infer_command(), bench_command(), convert_command(),
                      quantize_command(), verify_command(), models_command(), devices_command()}};
}

}  // namespace ocellus::command
