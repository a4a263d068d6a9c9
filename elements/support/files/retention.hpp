// Deletes an output's oldest files, to keep them within limits on age, size and free space.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "elements/support/files/file_pattern.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// In seconds and bytes. 0 means no limit.
struct RetentionLimits {
  double keep = 0;
  double max_size = 0;
  double min_free = 0;

  bool any() const { return keep > 0 || max_size > 0 || min_free > 0; }
};

class RetentionThread;

/// One stream's share in the retention of an output. The streams that have the same pattern and limits share
/// a thread and `max_size`, so no call here waits for the disk, except hold().
///
/// A file is deleted only if its path matches the pattern for one of those streams, and its header has
/// `file_source_mark` or, if the source is live, `live_mark`. Without limits this class does nothing.
class Retention {
 public:
  /// While it exists, no process deletes the file, and the file's growth counts towards `max_size`.
  using Hold = std::shared_ptr<void>;

  Retention(const FilePattern& pattern, const std::string& stream, const RetentionLimits& limits,
            bool is_live);

  /// Notes a complete file.
  void add(const std::filesystem::path& file) const;
  /// Notes a file that exists under this, its final name, and is still being written.
  [[nodiscard]] Hold hold(const std::filesystem::path& file) const;
  /// Each problem is returned once, to one of the streams.
  std::vector<std::string> take_warnings() const;

 private:
  /// Null without limits.
  std::shared_ptr<RetentionThread> thread_;
};

}  // namespace ocellus
