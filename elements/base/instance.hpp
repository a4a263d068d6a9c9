// The per-element data that all base classes share: the property values, and the setup prepared from them.
// A setup is what an element's prepare() returns, such as its settings with a loaded model; see element.hpp.
#pragma once

#include <mutex>

#include "elements/base/element.hpp"
#include "ocellus/api.h"
#include "ocellus/results.hpp"

namespace OCELLUS_PRIVATE ocellus {

class UpstreamCheck;

class Instance {
 public:
  Instance(GstElement* element, const ElementClass& type);
  ~Instance();
  /// Returns the element's Instance, which is created with the element and lives as long.
  static Instance& of(gpointer element) { return *find(element); }
  /// Returns null for an element that is not ours.
  static Instance* find(gpointer element);

  const ElementClass& type() const { return type_; }
  PropertyValue get(const Property& property) const;
  /// Sets a property. If the element is running, this prepares the new setup in the caller's thread, so that
  /// frames keep flowing. If that fails, the old value stays and a warning is posted on the bus.
  void set(const Property& property, const PropertyValue& value);

  /// Prepares the setup and creates the element's C++ object.
  std::unique_ptr<Element> start();
  void stop();
  /// Passes a pending setup, if there is one, to the object. Call this from the streaming thread.
  void apply_changes(Element& object);

  /// Returns null unless the element is running.
  std::shared_ptr<const Contract> contract() const;
  /// These pass each frame that arrives, and the end of the stream, to the element's UpstreamCheck.
  void check_frame(const FrameResults& results);
  void check_end_of_stream();

 private:
  void change_while_running(const Property& property, const PropertyValue& value);
  std::any prepare_to_start();

  GstElement* element_;
  const ElementClass& type_;
  /// Held while a setup is prepared, which is slow; taken before `mutex_`.
  std::mutex preparing_;
  bool running_ = false;
  mutable std::mutex mutex_;
  PropertyValues values_;
  std::any new_setup_;
  std::shared_ptr<const Contract> contract_;
  /// Only the streaming thread uses it while the element runs.
  std::unique_ptr<UpstreamCheck> upstream_check_;
};

}  // namespace ocellus
