#include "elements/support/launch/chain.hpp"

#include <algorithm>

#include "elements/support/launch/launch.hpp"
#include "elements/support/placeholders.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

void set_from_text(GstElement* element, const std::string& property, const std::string& text) {
  const GParamSpec* const spec = g_object_class_find_property(G_OBJECT_GET_CLASS(element), property.c_str());
  check(spec != nullptr, "{} has no property '{}'", G_OBJECT_TYPE_NAME(element), property);
  if (spec->value_type == G_TYPE_STRING) {
    g_object_set(element, property.c_str(), text.c_str(), nullptr);
  } else if (spec->value_type == GST_TYPE_ELEMENT) {
    g_object_set(element, property.c_str(), parse_launch(text).get(), nullptr);
  } else {
    gst_util_set_object_arg(G_OBJECT(element), property.c_str(), text.c_str());
  }
}

Ref<GstElement> create_fragment(const ElementSpec& spec) {
  Ref<GstElement> bin = parse_launch(message("( name={} {} )", spec.name, spec.fragment));
  for (const auto& [end, side] : {std::pair("-in", "sink"), std::pair("-out", "src")}) {
    const Ref<GstPad> pad(gst_element_get_static_pad(element_named(bin.get(), spec.name + end).get(), side));
    gst_element_add_pad(bin.get(), gst_ghost_pad_new(side, pad.get()));
  }
  return bin;
}

Ref<GstElement> create_element(const ElementSpec& spec) {
  if (spec.factory.empty()) return create_fragment(spec);
  GstElement* const created =
      gst_element_factory_make(spec.factory.c_str(), spec.name.empty() ? nullptr : spec.name.c_str());
  if (created == nullptr)
    fail_as(ErrorKind::not_found, "GStreamer's element {} is not installed", spec.factory);
  Ref<GstElement> element(GST_ELEMENT(gst_object_ref_sink(created)));
  for (const auto& [property, text] : spec.properties) set_from_text(element.get(), property, text);
  return element;
}

std::string property_text(const std::string& name, std::string value) {
  // GStreamer deserialises the value again after it parses the line. That would turn NULL into a null pointer
  // and strip a leading quote, and its parser takes a final backslash as an escape. So quote those twice.
  if (value == "NULL" || value.starts_with('"') || value.ends_with('\\')) {
    g_autofree char* inner = g_strescape(value.c_str(), nullptr);
    value = message("\"{}\"", inner);
  }
  const auto is_plain = [](char each) {
    return g_ascii_isalnum(each) || std::string_view("_-./:,+%@=").find(each) != std::string_view::npos;
  };
  if (!value.empty() && std::ranges::all_of(value, is_plain)) return message("{}={}", name, value);
  return message("{}=\"{}\"", name, substitute(substitute(value, "\\", "\\\\"), "\"", "\\\""));
}

}  // namespace

Ref<GstElement> build_chain(GstElement* bin, const Chain& chain) {
  std::vector<Ref<GstElement>> elements;
  for (const ElementSpec& spec : chain) {
    GstElement* const previous = elements.empty() ? nullptr : elements.back().get();
    GstElement* const element = elements.emplace_back(create_element(spec)).get();
    gst_bin_add(GST_BIN(bin), element);
    // Comparing the templates is enough, and a caps query through every converter would slow each start.
    if (previous != nullptr &&
        !gst_element_link_pads_full(previous, nullptr, element, nullptr, GST_PAD_LINK_CHECK_TEMPLATE_CAPS)) {
      fail_as(ErrorKind::format, "{} cannot be linked to {}", GST_OBJECT_NAME(previous),
              GST_OBJECT_NAME(element));
    }
  }
  return std::move(elements.front());
}

std::string launch_text(const Chain& chain) {
  std::vector<std::string> elements;
  for (const ElementSpec& spec : chain) {
    std::string& text = elements.emplace_back(spec.factory.empty() ? spec.fragment : spec.factory);
    if (!spec.factory.empty() && !spec.name.empty()) text += " name=" + spec.name;
    for (const auto& [name, value] : spec.properties) text += " " + property_text(name, value);
  }
  return join(elements, " ! ");
}

}  // namespace ocellus
