#include "tools/command/capacity/cpu_tracer.hpp"

#include <gst/gst.h>

#include <utility>

#include "elements/meta/provenance.hpp"
#include "elements/support/launch/launch.hpp"
#include "pipeline/build/chains.hpp"

namespace ocellus::command {
namespace {

std::map<std::string, SourceAccounts>& traced_sources() {
  // Never destroyed: idle threads go on charging these accounts.
  static auto* const sources = new std::map<std::string, SourceAccounts>;
  return *sources;
}

CpuAccount* output_account(SourceAccounts& accounts, GstElement* bin) {
  for (const Ref<GstElement>& element : elements_in(bin)) {
    for (std::size_t number = 0; number < accounts.outputs.size(); ++number) {
      if (GST_OBJECT_NAME(element.get()) == pipeline::step_name(number, 0)) return &accounts.outputs[number];
    }
  }
  return nullptr;
}

/// A source has a GstPipeline for its steps, another inside ocellussrc, and a plain bin for each output. All
/// of them carry the stream's name.
CpuAccount* find_account(GstObject* object) {
  Ref<GstObject> top(GST_OBJECT(gst_object_ref(object)));
  Ref<GstObject> child;
  while (Ref<GstObject> parent{gst_object_get_parent(top.get())})
    child = std::exchange(top, std::move(parent));
  if (!child || !GST_IS_BIN(top.get())) return nullptr;
  const auto source = traced_sources().find(stream_name_of(GST_ELEMENT(top.get())));
  if (source == traced_sources().end()) return nullptr;
  SourceAccounts& accounts = source->second;
  if (!GST_IS_PIPELINE(top.get())) return output_account(accounts, GST_ELEMENT(top.get()));
  for (std::size_t index = 0; index < accounts.steps.size(); ++index) {
    if (GST_OBJECT_NAME(child.get()) == pipeline::step_name({}, index)) return &accounts.steps[index];
  }
  return std::string_view(GST_OBJECT_NAME(child.get())) == pipeline::analysed_name ? nullptr
                                                                                   : &accounts.reading;
}

void charge_owner_of(gpointer object) {
  static const GQuark key = g_quark_from_static_string("ocellus-cpu-account");
  auto* account = static_cast<CpuAccount*>(g_object_get_qdata(G_OBJECT(object), key));
  if (account == nullptr) {
    account = find_account(GST_OBJECT(object));
    g_object_set_qdata(G_OBJECT(object), key, account);
  }
  switch_cpu_account(account);
}

void before_push(GstTracer* /*tracer*/, GstClockTime /*time*/, GstPad* pad) {
  if (const Ref<GstPad> peer{gst_pad_get_peer(pad)}) charge_owner_of(peer.get());
}

/// Charges the pushing element again, so that between pushes a streaming thread is charged to its owner.
void after_push(GstTracer* /*tracer*/, GstClockTime /*time*/, GstPad* pad) { charge_owner_of(pad); }

/// The threads that an element starts inherit its account.
void before_state_change(GstTracer* /*tracer*/, GstClockTime /*time*/, GstElement* element) {
  charge_owner_of(element);
}

}  // namespace

const std::map<std::string, SourceAccounts>& trace_cpu(const std::vector<pipeline::Source>& sources) {
  for (const pipeline::Source& source : sources) {
    traced_sources()[source.name].steps.resize(source.steps.size());
    traced_sources()[source.name].outputs.resize(source.outputs.size());
  }
  const GType type = g_type_register_static_simple(
      GST_TYPE_TRACER, "OcellusCpuTracer", sizeof(GstTracerClass), nullptr, sizeof(GstTracer), nullptr, {});
  // Each hook keeps a reference.
  const Ref<GstObject> owned(GST_OBJECT(gst_object_ref_sink(g_object_new(type, nullptr))));
  GstTracer* const tracer = GST_TRACER(owned.get());
  for (const std::string push : {"pad-push", "pad-push-list", "pad-push-event"}) {
    gst_tracing_register_hook(tracer, (push + "-pre").c_str(), G_CALLBACK(before_push));
    gst_tracing_register_hook(tracer, (push + "-post").c_str(), G_CALLBACK(after_push));
  }
  gst_tracing_register_hook(tracer, "element-change-state-pre", G_CALLBACK(before_state_change));
  return traced_sources();
}

}  // namespace ocellus::command
