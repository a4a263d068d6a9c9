#include "elements/meta/standard/adopt.hpp"

namespace ocellus {
namespace {

bool descends_from(const FrameResults& results, int region_id, int ancestor_id) {
  // The step limit ends the loop if the parent ids already contain a cycle.
  for (std::size_t steps = 0; steps < results.objects.size() && region_id != ancestor_id; ++steps) {
    const Object* const object = results.find(region_id);
    if (object == nullptr) return false;
    region_id = object->parent_id;
  }
  return region_id == ancestor_id;
}

}  // namespace

void adopt_standard_results(const StandardResults& found, const Frame& frame) {
  drop_stale_links(frame, found);
  FrameResults& results = frame.edit_results();
  MetaLinks& links = meta_links(frame.buffer);
  for (const StandardObject& each : found.objects) {
    if (const auto link = links.find(each.metas[0]); link != links.end()) {
      merge_missing(*results.find(link->second), each.object);
    } else {
      const int region_id = results.add(each.object).region_id;
      for (const MetaId& meta : each.metas) links[meta] = region_id;
    }
  }
  for (const StandardObject& each : found.objects) {
    if (!each.parent || !links.contains(*each.parent)) continue;
    Object& object = *results.find(links.at(each.metas[0]));
    const int parent_id = links.at(*each.parent);
    if (object.parent_id == 0 && !descends_from(results, parent_id, object.region_id))
      object.parent_id = parent_id;
  }
  merge_missing(results.description, found.description);
}

}  // namespace ocellus
