// What an element keeps of a live stream in the state folder, such as a zone's counts: one text for each
// name, and the events that are on their way to the outputs.
#pragma once

#include <gst/gst.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "elements/base/property.hpp"
#include "elements/support/store/schema.hpp"
#include "ocellus/api.h"
#include "ocellus/results.hpp"

namespace OCELLUS_PRIVATE ocellus {

class StateStore;
struct Frame;

struct StateSettings {
  std::filesystem::path state;
  std::string state_key;

  static void properties(PropertyTable<StateSettings>& table);
};

/// The streaming thread uses it, and the state store's thread writes for it. A failure is a warning on the
/// bus, and is tried again.
class StepState {
 public:
  using Texts = std::map<std::string, std::string>;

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

  /// The same for texts that keep the frame's new events of this type, whose labels are their names, from
  /// being raised again. The events are saved in the same transaction, for which this waits a moment, and
  /// stay until the outputs have released the frame. So a kill can neither lose one nor change its id.
  void save_with_events(Texts texts, const Frame& frame, std::string_view type);
  /// Adds the events of this type and label that a killed process has left, with the ids that they had.
  void repeat_events(const Frame& frame, std::string_view type, const std::string& label);

  /// Waits until the process's saves so far are on the disk, so that an output reports nothing that a kill
  /// could undo. It waits for no save that is more than half a second old.
  static void wait_for_saves();

 private:
  using Clock = std::chrono::steady_clock;

  struct Changes {
    Texts texts;
    /// By the event's id. An empty value is a removal.
    std::map<std::string, std::optional<StoredEvent>> events;
  };

  void start_saving_locked();
  void await_outputs(const Frame& frame, const std::string& event_id);
  void forget_event_locked(const std::string& event_id);

  /// These run in the store's thread. sync() loads the state if that is still to do, or else saves.
  void sync() noexcept;
  void load();
  void write();
  void commit(const Changes& changes);

  StateSettings settings_;
  const std::string kind_;
  GstElement* const element_;
  std::shared_ptr<StateStore> store_;
  bool has_started_ = false;
  bool is_kept_ = false;
  /// The store's thread fills it before it sets `loaded_`.
  std::vector<StoredEvent> left_events_;

  /// One lock, for all objects, protects these five. Frames may outlive this object, and `*self_` is then
  /// null.
  const std::shared_ptr<StepState*> self_ = std::make_shared<StepState*>(this);
  /// The ids of the events on their way to the outputs, and until when each is kept.
  std::map<std::string, Clock::time_point> awaited_;
  std::optional<Texts> loaded_;
  Changes unsaved_;
  std::optional<Clock::time_point> unsaved_since_;

  /// Only the store's thread uses these.
  bool has_loaded_ = false;
  bool has_failed_ = false;
  Texts saved_;
  std::weak_ptr<Database> saved_in_;
};

}  // namespace ocellus
