// What an element keeps of a live stream in the state folder, such as a zone's counts: one text for each
// name.
#pragma once

#include <gst/gst.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "elements/base/property.hpp"
#include "ocellus/api.h"
#include "ocellus/results.hpp"

namespace OCELLUS_PRIVATE ocellus {

class Database;
class StateStore;

struct StateSettings {
  std::filesystem::path state;
  std::string state_key;

  static void properties(PropertyTable<StateSettings>& table);
};

/// The streaming thread uses it, and the state store's thread writes for it. A failure is a warning on the
/// bus, and is tried again.
class StepState {
 public:
  /// How often to save what changes only because time passes, such as the length of a stay.
  static constexpr double refresh_seconds = 60;
  /// After this long without frames, the objects in view are no longer taken for those from before.
  static constexpr double max_gap_seconds = 300;

  /// `kind` tells apart the names of different elements.
  StepState(StateSettings settings, std::string kind, GstElement* element);
  /// Waits for the last save.
  ~StepState();
  StepState(const StepState&) = delete;
  StepState& operator=(const StepState&) = delete;

  /// Call this for every frame. Once, for a live stream, it passes each saved text to `take`, and the frame
  /// then has a capture time. That is on the first frame, unless the folder cannot be read.
  void restore(const FrameResults& frame,
               const std::function<void(const std::string& name, const std::string& text)>& take);
  /// False for a recording, without a folder, and until the saved texts have been restored.
  bool is_kept() const { return is_kept_; }
  /// Starts to save the text at once, and does not wait for the disk. It needs is_kept().
  void save(const std::string& name, std::string text);

  /// Call this for a frame with an event that the saved state would keep from being raised again. If that
  /// state reached the disk first, a kill could lose the event.
  void await_outputs(GstBuffer* writable_frame);
  /// True until the outputs have released those frames, but for no more than about 2 seconds.
  bool awaits_outputs() const;
  /// Saves the text once that is over, unless a later call of either function replaces it.
  void save_after_outputs(const std::string& name, std::string text);

  /// Waits until the process's saves so far are on the disk, so that an output reports nothing that a kill
  /// could undo. It waits for no save that is more than half a second old.
  static void wait_for_saves();

 private:
  using Clock = std::chrono::steady_clock;
  using Texts = std::map<std::string, std::string>;

  /// The frames that are awaited. They may outlive `owner`, which is then null.
  struct Awaited {
    StepState* owner;
    Clock::time_point deadline;
    int frames = 0;
  };

  void save_locked(const std::string& name, std::string text);
  void stop_awaiting_locked();

  /// These three run in the store's thread. sync() loads the texts if that is still to do, or else saves.
  void sync() noexcept;
  void load();
  void write();

  StateSettings settings_;
  const std::string kind_;
  GstElement* const element_;
  std::shared_ptr<StateStore> store_;
  bool has_started_ = false;
  bool is_kept_ = false;

  /// One lock, for all objects, protects these five.
  std::shared_ptr<Awaited> awaited_;
  Texts postponed_;
  std::optional<Texts> loaded_;
  Texts unsaved_;
  std::optional<Clock::time_point> unsaved_since_;

  /// Only the store's thread uses these.
  bool has_loaded_ = false;
  bool has_failed_ = false;
  Texts saved_;
  std::weak_ptr<Database> saved_in_;
};

}  // namespace ocellus
