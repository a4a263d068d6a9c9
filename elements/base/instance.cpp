#include "elements/base/instance.hpp"

#include <utility>

#include "elements/base/contract.hpp"
#include "elements/base/upstream_check.hpp"
#include "elements/support/errors.hpp"
#include "elements/support/logging.hpp"
#include "runtime/core/forks.hpp"

namespace ocellus {
namespace {

std::string shown_value(const Property& property, const PropertyValue& value) {
  const bool is_secret = property.name == "password" || property.name == "url" || property.name == "headers";
  return is_secret ? "***" : value_text(value);
}

}  // namespace

Instance::Instance(GstElement* element, const ElementClass& type) : element_(element), type_(type) {}

Instance::~Instance() = default;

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
    Log(element_).debug("{} set to '{}'", property.name, shown_value(property, value));
  } catch (const std::exception& error) {
    post_warning(
        element_, bus_code_for(origin_of(error, {ErrorKind::settings}).kind),
        message("{} stays '{}': {}", property.name, shown_value(property, get(property)), error.what()));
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
  auto contract = std::make_shared<const Contract>(contract_of(type_, values, setup));
  const std::scoped_lock lock(mutex_);
  new_setup_.swap(setup);
  contract_ = std::move(contract);
}

std::any Instance::prepare_to_start() {
  for (const auto& [name, value] : values_) {
    // A camera's address, its name, and a state folder named after a pipeline file may have braces.
    if (std::string_view(type_.info.name) != "src" && name != "stream" && !name.starts_with("state"))
      type_.property(name)->expect_known_placeholders(value_text(value));
  }
  std::any setup = type_.check(values_);
  const auto contract = std::make_shared<const Contract>(contract_of(type_, values_, setup));
  for (const Mismatch& mistake : contract->mistakes) {
    // An application may set every property, whether or not it needs it.
    const Property* const property = type_.property(mistake.property);
    check(mistake.effect == Effect::ignored_key && get(*property) == property->initial, "{}", mistake.text);
  }
  upstream_check_ = std::make_unique<UpstreamCheck>(element_, contract);
  const std::scoped_lock lock(mutex_);
  contract_ = contract;
  return setup;
}

std::unique_ptr<Element> Instance::start() {
  note_threads();  // The application's own pipeline has GStreamer's.
  const std::scoped_lock preparing(preparing_);
  auto object =
      type_.create(with_error_kind(ErrorKind::settings, [&] { return prepare_to_start(); }), element_);
  running_ = true;
  Log(element_).info("started");
  return object;
}

void Instance::stop() {
  const std::scoped_lock lock(preparing_, mutex_);
  if (std::exchange(running_, false)) Log(element_).info("stopped");
  new_setup_.reset();
  contract_.reset();
}

std::shared_ptr<const Contract> Instance::contract() const {
  const std::scoped_lock lock(mutex_);
  return contract_;
}

void Instance::check_frame(const FrameResults& results) { upstream_check_->on_frame(results); }

void Instance::check_end_of_stream() { upstream_check_->on_end_of_stream(); }

void Instance::apply_changes(Element& object) {
  std::unique_lock lock(mutex_);
  std::any setup = std::exchange(new_setup_, {});
  lock.unlock();
  if (setup.has_value()) type_.update(object, std::move(setup));
}

}  // namespace ocellus
