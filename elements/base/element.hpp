// How a C++ class becomes a GStreamer element. The class derives from SyncElement or AsyncElement and has:
//
//   static constexpr ElementInfo info{...};
//   struct Settings {...};
//   static void properties(PropertyTable<Settings>& table);
//   static Setup prepare(Settings settings);  // Optional: validates and loads, with no side effects.
//   explicit Class(Setup setup);              // Or (Setup setup, GstElement* element), to post messages.
//   void update(Setup setup);                 // Only if a property may change while playing.
//   static void declare(Contract& contract, const Settings& settings, const Setup& setup);
//                                             // Optional: what it needs and gives; see contract.hpp.
//   static std::optional<Answer> probe(const Setup& setup, const std::stop_token& stop);
//                                             // Optional: see ElementClass::probe.
//
// The "setup" is whatever prepare() returns, such as the settings with a loaded model.
// Without prepare(), the setup is the settings. The object is created on the change from READY to PAUSED and
// destroyed on the change back. Only the streaming thread calls it. Any exception that it throws becomes an
// error on the bus.
#pragma once

#include <gst/gst.h>

#include <any>
#include <optional>
#include <stop_token>

#include "elements/base/property.hpp"
#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// The caps that an element accepts.
enum class Media : std::uint8_t {
  /// Any caps: the element reads only the results.
  any,
  /// Raw video of any format, in any memory.
  video,
  /// Frames that MappedFrame can map.
  mapped_video,
  /// Mono f32 samples.
  audio,
};

struct ElementInfo {
  /// The name without the prefix "ocellus", which is also the step's name in YAML.
  const char* name;
  const char* title;
  const char* description;
  Media media;
};

struct Contract;

/// What a camera, a broker or a webhook has said to an element that tried to reach it.
struct Answer {
  /// In words, such as "H.264, 1920x1080, 25 fps, live".
  std::string text;
  /// Only a source has these. The frame rate is 0 if it is not known.
  bool is_live = false;
  double frame_rate = 0;
};

class Element {
 public:
  Element() = default;
  Element(const Element&) = delete;
  Element& operator=(const Element&) = delete;
  virtual ~Element() = default;
};

/// Describes a type of element, and lets its properties be validated without creating one.
struct ElementClass {
  ElementInfo info;
  std::vector<Property> properties;
  /// Validates everything that needs no stream, including models, and throws on a problem. It returns the
  /// setup, which keeps the models loaded for as long as it is held.
  std::any (*prepare)(const ElementClass& self, const PropertyValues& values);
  void (*declare)(const ElementClass& self, const PropertyValues& values, const std::any& setup,
                  Contract& contract);
  std::unique_ptr<Element> (*create)(std::any&& setup, GstElement* element);
  void (*update)(Element& element, std::any&& setup);
  GType (*base_type)();
  /// Connects to what the element would read from or send to, and sends no results. It throws if that fails,
  /// or soon after a stop request. It returns nothing if the element connects to nothing.
  std::optional<Answer> (*probe)(const std::any& setup, const std::stop_token& stop);

  /// Returns null if there is no such property.
  const Property* property(std::string_view name) const;
  std::any check(const PropertyValues& values) const { return prepare(*this, values); }
};

/// Returns the plugin's elements, sorted by name. GStreamer must have been initialised.
std::vector<const ElementClass*> element_classes();
/// Looks an element up by its name without the prefix "ocellus". Returns null if there is none.
const ElementClass* find_element_class(std::string_view name);

bool register_element(GstPlugin* plugin, ElementClass element);

template <class T, class Setup>
void declare_contract([[maybe_unused]] const ElementClass& type,
                      [[maybe_unused]] const PropertyValues& values, [[maybe_unused]] const std::any& setup,
                      [[maybe_unused]] Contract& contract) {
  if constexpr (requires { &T::declare; }) {
    typename T::Settings settings;
    store_properties(type.properties, values, &settings);
    T::declare(contract, settings, std::any_cast<const Setup&>(setup));
  }
}

template <class T, class Setup>
std::optional<Answer> probe_with([[maybe_unused]] const std::any& setup,
                                 [[maybe_unused]] const std::stop_token& stop) {
  if constexpr (requires { &T::probe; }) {
    return T::probe(std::any_cast<const Setup&>(setup), stop);
  } else {
    return std::nullopt;
  }
}

template <class T>
ElementClass describe_element() {
  using Settings = typename T::Settings;
  static constexpr auto setup_of = [](Settings&& settings) {
    if constexpr (requires { T::prepare(settings); }) {
      return T::prepare(std::move(settings));
    } else {
      return std::move(settings);
    }
  };
  using Setup = decltype(setup_of(Settings()));

  PropertyTable<Settings> table;
  T::properties(table);
  return {
      .info = T::info,
      .properties = std::move(table.rows),
      .prepare = [](const ElementClass& self, const PropertyValues& values) -> std::any {
        Settings settings;
        store_properties(self.properties, values, &settings);
        return setup_of(std::move(settings));
      },
      .declare = declare_contract<T, Setup>,
      .create = [](std::any&& setup, [[maybe_unused]] GstElement* element) -> std::unique_ptr<Element> {
        if constexpr (std::is_constructible_v<T, Setup, GstElement*>) {
          return std::make_unique<T>(std::any_cast<Setup>(std::move(setup)), element);
        } else {
          return std::make_unique<T>(std::any_cast<Setup>(std::move(setup)));
        }
      },
      .update =
          []([[maybe_unused]] Element& element, [[maybe_unused]] std::any&& setup) {
            if constexpr (requires(T& self) { self.update(std::declval<Setup>()); }) {
              static_cast<T&>(element).update(std::any_cast<Setup>(std::move(setup)));
            }
          },
      .base_type = T::base_type,
      .probe = probe_with<T, Setup>,
  };
}

}  // namespace ocellus
