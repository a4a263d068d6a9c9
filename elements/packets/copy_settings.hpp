// The properties of ocellusrecord and ocellusclip.
#pragma once

#include "elements/base/retention_settings.hpp"
#include "elements/packets/packet_writer.hpp"

namespace OCELLUS_PRIVATE ocellus {

struct CopySettings : RetentionSettings {
  std::filesystem::path path;
  std::string timezone;
  bool redact = true;
  double buffer_size = 64e6;
  /// In seconds. A `clip` has no segments.
  double segment = 0;
  std::vector<std::string> events;
  double before = 5;
  double after = 5;

  /// The properties that both elements have, other than `path`.
  static void properties(PropertyTable<CopySettings>& table);
};

/// Checked settings.
class CopyPlan {
 public:
  explicit CopyPlan(CopySettings settings);

  bool makes_clips() const { return settings_.segment == 0; }
  /// Whether the user accepts video that a `redact` step would have changed.
  bool allows_unredacted() const { return !settings_.redact; }
  std::size_t buffer_size() const { return static_cast<std::size_t>(settings_.buffer_size); }

  /// Sets the `clip` of each selected event that has none.
  void name_clips(FrameResults& results) const;
  /// The clips to write for a frame. An event's own `clip` is used if it fits the pattern.
  std::vector<std::filesystem::path> clips_of(const FrameResults& results) const;
  std::unique_ptr<PacketWriter> make_writer(const std::string& stream, bool is_live) const;

 private:
  CopySettings settings_;
  FilePattern pattern_;
};

}  // namespace ocellus
