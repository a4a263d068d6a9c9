// What the two base classes share: an element's property values, and the object that runs on them.
#pragma once

#include <mutex>

#include "elements/base/element.hpp"
#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

class Instance {
 public:
  Instance(GstElement* element, const ElementClass& type) : element_(element), type_(type) {}
  /// It is made with the element, and lives as long.
  static Instance& of(gpointer element);

  const ElementClass& type() const { return type_; }
  PropertyValue get(const Property& property) const;
  /// While the element runs, the new setup is prepared here, in the caller's thread, so that frames keep
  /// flowing. If that fails, the old value stays and the bus gets a warning.
  void set(const Property& property, const PropertyValue& value);

  /// Prepares the setup and makes the object.
  std::unique_ptr<Element> start();
  void stop();
  /// For the streaming thread: hands the object any setup that is new.
  void apply_changes(Element& object);

 private:
  void change_while_running(const Property& property, const PropertyValue& value);

  GstElement* element_;
  const ElementClass& type_;
  /// Held while a setup is prepared, which is slow; taken before `mutex_`.
  std::mutex preparing_;
  bool running_ = false;
  mutable std::mutex mutex_;
  PropertyValues values_;
  std::any new_setup_;
};

}  // namespace ocellus
