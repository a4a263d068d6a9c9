// The GObject side of an element: its type, its pads and its property specs.
#include <gst/base/gstbasesrc.h>

#include <algorithm>

#include "elements/base/instance.hpp"
#include "elements/support/logging.hpp"
#include "elements/support/refs.hpp"
#include "elements/support/video/mapped_frame.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

using Kind = Property::Kind;

constexpr const char* prefix = "ocellus";

GQuark class_quark() { return g_quark_from_static_string("ocellus-class"); }
GQuark instance_quark() {
  static const GQuark quark = g_quark_from_static_string("ocellus-instance");
  return quark;
}

const ElementClass* class_of(GType type) {
  return static_cast<const ElementClass*>(g_type_get_qdata(type, class_quark()));
}

/// Converts "inference-region" to "InferenceRegion".
std::string camel_case(std::string_view name) {
  std::string result;
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (name[i] != '-') result += i == 0 || name[i - 1] == '-' ? g_ascii_toupper(name[i]) : name[i];
  }
  return result;
}

GType register_choices(const std::string& type_name, const std::vector<std::string>& choices) {
  auto* const values = g_new0(GEnumValue, choices.size() + 1);  // Types live as long as the process.
  for (std::size_t i = 0; i < choices.size(); ++i) {
    values[i] = {static_cast<gint>(i), choices[i].c_str(), choices[i].c_str()};
  }
  return g_enum_register_static(type_name.c_str(), values);
}

int choice_index(const Property& row, const PropertyValue& value) {
  return static_cast<int>(std::ranges::find(row.choices, std::get<std::string>(value)) - row.choices.begin());
}

GParamSpec* make_spec(const Property& row, const std::string& type_name) {
  const char* const name = row.name.c_str();
  const char* const help = row.help.c_str();
  const auto flags = static_cast<GParamFlags>(
      G_PARAM_READWRITE | (row.live ? GST_PARAM_MUTABLE_PLAYING : GST_PARAM_MUTABLE_READY));
  switch (row.kind) {
    case Kind::flag:
      return g_param_spec_boolean(name, name, help, static_cast<gboolean>(std::get<bool>(row.initial)),
                                  flags);
    case Kind::integer:
      return g_param_spec_int(name, name, help, static_cast<int>(row.minimum), static_cast<int>(row.maximum),
                              static_cast<int>(std::get<std::int64_t>(row.initial)), flags);
    case Kind::number: {
      const double initial = std::get<double>(row.initial);
      return g_param_spec_double(name, name, help, std::min(row.minimum, initial), row.maximum, initial,
                                 flags);
    }
    case Kind::choice:
      return g_param_spec_enum(name, name, help,
                               register_choices(type_name + camel_case(row.name), row.choices),
                               choice_index(row, row.initial), flags);
    default: return g_param_spec_string(name, name, help, std::get<std::string>(row.initial).c_str(), flags);
  }
}

PropertyValue from_gvalue(const Property& row, const GValue* value) {
  switch (row.kind) {
    case Kind::flag: return g_value_get_boolean(value) != FALSE;
    case Kind::integer: return std::int64_t{g_value_get_int(value)};
    case Kind::number: return g_value_get_double(value);
    case Kind::choice: return row.choices[static_cast<std::size_t>(g_value_get_enum(value))];
    default: return std::string(g_value_get_string(value) != nullptr ? g_value_get_string(value) : "");
  }
}

void to_gvalue(const Property& row, const PropertyValue& value, GValue* result) {
  switch (row.kind) {
    case Kind::flag: return g_value_set_boolean(result, static_cast<gboolean>(std::get<bool>(value)));
    case Kind::integer: return g_value_set_int(result, static_cast<int>(std::get<std::int64_t>(value)));
    case Kind::number: return g_value_set_double(result, std::get<double>(value));
    case Kind::choice: return g_value_set_enum(result, choice_index(row, value));
    default: return g_value_set_string(result, std::get<std::string>(value).c_str());
  }
}

/// A property's id is the index of its row plus 1.
void install_properties(GObjectClass* object_class, const std::vector<Property>& rows) {
  object_class->set_property = [](GObject* object, guint id, const GValue* value, GParamSpec* /*spec*/) {
    Instance& instance = Instance::of(object);
    const Property& row = instance.type().properties[id - 1];
    instance.set(row, from_gvalue(row, value));
  };
  object_class->get_property = [](GObject* object, guint id, GValue* value, GParamSpec* /*spec*/) {
    const Instance& instance = Instance::of(object);
    const Property& row = instance.type().properties[id - 1];
    to_gvalue(row, instance.get(row), value);
  };
  for (guint i = 0; i < rows.size(); ++i) {
    g_object_class_install_property(object_class, i + 1,
                                    make_spec(rows[i], G_OBJECT_CLASS_NAME(object_class)));
  }
}

std::string caps_text(Media media) {
  switch (media) {
    case Media::any: break;
    case Media::video: return "video/x-raw(ANY)";
    case Media::mapped_video: return mappable_caps();
    case Media::audio:
      return message("audio/x-raw, format={}, channels=1, layout=interleaved",
                     G_BYTE_ORDER == G_LITTLE_ENDIAN ? "F32LE" : "F32BE");
  }
  return "ANY";
}

void initialize_class(gpointer object_class, gpointer data) {
  const auto& element = *static_cast<const ElementClass*>(data);
  auto* const element_class = GST_ELEMENT_CLASS(object_class);
  const bool is_source = g_type_is_a(element.base_type(), GST_TYPE_BASE_SRC);
  const char* const filter =
      element.info.media == Media::audio ? "Filter/Analyzer/Audio" : "Filter/Analyzer/Video";
  gst_element_class_set_static_metadata(element_class, element.info.title,
                                        is_source ? "Source/Video" : filter, element.info.description,
                                        "The Ocellus project");
  const Ref<GstCaps> caps(gst_caps_from_string(caps_text(element.info.media).c_str()));
  if (!is_source) {
    gst_element_class_add_pad_template(
        element_class, gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps.get()));
  }
  gst_element_class_add_pad_template(element_class,
                                     gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps.get()));
  install_properties(G_OBJECT_CLASS(object_class), element.properties);
}

void initialize_instance(GTypeInstance* object, gpointer /*object_class*/) {
  g_object_set_qdata_full(G_OBJECT(object), instance_quark(),
                          new Instance(GST_ELEMENT(object), *class_of(G_TYPE_FROM_INSTANCE(object))),
                          [](gpointer instance) { delete static_cast<Instance*>(instance); });
}

const ElementClass* load_class(GstPluginFeature* feature) {
  const Ref<GstPluginFeature> loaded(gst_plugin_feature_load(feature));
  if (!loaded || !GST_IS_ELEMENT_FACTORY(loaded.get())) return nullptr;
  return class_of(gst_element_factory_get_element_type(GST_ELEMENT_FACTORY(loaded.get())));
}

}  // namespace

Instance* Instance::find(gpointer element) {
  return static_cast<Instance*>(g_object_get_qdata(static_cast<GObject*>(element), instance_quark()));
}

const Property* ElementClass::property(std::string_view name) const {
  const auto row = std::ranges::find(properties, name, &Property::name);
  return row != properties.end() ? &*row : nullptr;
}

bool register_element(GstPlugin* plugin, ElementClass element) {
  const std::string name = prefix + std::string(element.info.name);
  const std::string type_name = camel_case(prefix) + camel_case(element.info.name);
  GType type = g_type_from_name(type_name.c_str());
  if (type == G_TYPE_INVALID) {
    auto* const kept = new ElementClass(std::move(element));  // Types live as long as the process.
    GTypeQuery base;
    g_type_query(kept->base_type(), &base);
    const GTypeInfo info{.class_size = static_cast<guint16>(base.class_size),
                         .class_init = initialize_class,
                         .class_data = kept,
                         .instance_size = static_cast<guint16>(base.instance_size),
                         .instance_init = initialize_instance};
    type = g_type_register_static(base.type, type_name.c_str(), &info, G_TYPE_FLAG_FINAL);
    g_type_set_qdata(type, class_quark(), kept);
    Log::register_category(type, name.c_str(), kept->info.description);
  }
  return gst_element_register(plugin, name.c_str(), GST_RANK_NONE, type) != FALSE;
}

std::vector<const ElementClass*> element_classes() {
  std::vector<const ElementClass*> classes;
  GList* const features = gst_registry_get_feature_list_by_plugin(gst_registry_get(), prefix);
  for (const GList* link = features; link != nullptr; link = link->next) {
    if (const ElementClass* const element = load_class(GST_PLUGIN_FEATURE(link->data)))
      classes.push_back(element);
  }
  gst_plugin_feature_list_free(features);
  std::ranges::sort(classes, {},
                    [](const ElementClass* element) { return std::string_view(element->info.name); });
  return classes;
}

const ElementClass* find_element_class(std::string_view name) {
  const Ref<GstPluginFeature> feature(
      gst_registry_lookup_feature(gst_registry_get(), (prefix + std::string(name)).c_str()));
  return feature ? load_class(feature.get()) : nullptr;
}

}  // namespace ocellus
