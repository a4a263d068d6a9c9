#include "elements/base/instance.hpp"

#include <utility>

#include "elements/support/errors.hpp"
#include "elements/support/logging.hpp"

namespace ocellus {

PropertyValue Instance::get(const Property& property) const {
  const std::scoped_lock lock(mutex_);
  const auto value = values_.find(property.name);
  return value != values_.end() ? value->second : property.initial;
}

void Instance::set(const Property& property, const PropertyValue& value) {
  try {
    const std::scoped_lock preparing(preparing_);
    if (running_) change_while_running(property, value);
    const std::scoped_lock lock(mutex_);
    values_[property.name] = value;
    Log(element_).debug("{} set to '{}'", property.name,
                        property.name == "password" ? "***" : value_text(value));
  } catch (const std::exception& error) {
    post_warning(element_, bus_code_for(origin_of(error, {ErrorKind::settings}).kind),
                 message("{} stays '{}': {}", property.name, value_text(get(property)), error.what()));
  }
}

void Instance::change_while_running(const Property& property, const PropertyValue& value) {
  if (!property.live) {
    check(value == get(property), "it cannot change while the element runs");
    return;
  }
  PropertyValues values = values_;
  values[property.name] = value;
  std::any setup = type_.check(values);
  const std::scoped_lock lock(mutex_);
  new_setup_.swap(setup);
}

std::unique_ptr<Element> Instance::start() {
  const std::scoped_lock preparing(preparing_);
  auto object =
      type_.create(with_error_kind(ErrorKind::settings, [&] { return type_.check(values_); }), element_);
  running_ = true;
  Log(element_).info("started");
  return object;
}

void Instance::stop() {
  const std::scoped_lock lock(preparing_, mutex_);
  if (std::exchange(running_, false)) Log(element_).info("stopped");
  new_setup_.reset();
}

void Instance::apply_changes(Element& object) {
  std::unique_lock lock(mutex_);
  std::any setup = std::exchange(new_setup_, {});
  lock.unlock();
  if (setup.has_value()) type_.update(object, std::move(setup));
}

}  // namespace ocellus
