#include "tests/elements/standard_metas.hpp"

namespace ocellus::test {

Region* add_region(GstBuffer* buffer, const char* label, const PixelRect& rect, int id,
                   const std::vector<std::string>& params) {
  Region* const region =
      gst_buffer_add_video_region_of_interest_meta(buffer, label, rect.x, rect.y, rect.width, rect.height);
  region->id = id;
  for (const std::string& param : params) {
    gst_video_region_of_interest_meta_add_param(region, gst_structure_new_from_string(param.c_str()));
  }
  return region;
}

std::vector<Region*> regions_of(GstBuffer* buffer) {
  std::vector<Region*> regions;
  gpointer state = nullptr;
  while (GstMeta* const meta = gst_buffer_iterate_meta(buffer, &state)) {
    if (meta->info == GST_VIDEO_REGION_OF_INTEREST_META_INFO)
      regions.push_back(reinterpret_cast<Region*>(meta));
  }
  return regions;
}

PixelRect rect_of(const Region* region) {
  return {static_cast<int>(region->x), static_cast<int>(region->y), static_cast<int>(region->w),
          static_cast<int>(region->h)};
}

testing::AssertionResult has_params(const Region* region, const std::vector<std::string>& params) {
  bool same = g_list_length(region->params) == params.size();
  std::string found;
  std::size_t i = 0;
  for (const GList* link = region->params; link != nullptr; link = link->next) {
    const auto* const param = static_cast<GstStructure*>(link->data);
    found += std::string("\n") + Ref<gchar>(gst_structure_to_string(param)).get();
    if (!same) continue;
    const Ref<GstStructure> wanted(gst_structure_new_from_string(params[i++].c_str()));
    same = gst_structure_is_equal(param, wanted.get()) != FALSE;
  }
  return testing::AssertionResult(same) << "it has" << found;
}

FrameResults car_and_plate() {
  FrameResults results{.width = 256, .height = 128, .searched = true};
  results.add(
      {.box = {32, 16, 160, 96},
       .label = "car",
       .label_id = 2,
       .confidence = 0.75F,
       .track_id = 7,
       .description = {{{.name = "color", .label = "red", .label_id = 4, .confidence = 0.5F, .model = "m"},
                        {.name = "look", .embedding = {1, 0}, .model = "n"}}}});
  results.add({.box = {64, 64, 96, 80},
               .label = "plate",
               .confidence = 0.5F,
               .parent_id = 1,
               .description = {{{.name = "text", .label = "AB 123", .model = "ocr"}}}});
  return results;
}

Buffer passed_through(Harness& harness, Buffer buffer) {
  harness.push(std::move(buffer));
  return harness.pull();
}

Buffer with_only_standard_metas(Buffer frame) {
  const auto drop_ours = [](GstBuffer* /*buffer*/, GstMeta** meta, gpointer /*data*/) -> gboolean {
    if (std::string_view(g_type_name((*meta)->info->api)).starts_with("Ocellus")) *meta = nullptr;
    return TRUE;
  };
  gst_buffer_foreach_meta(frame.get(), drop_ours, nullptr);
  return frame;
}

}  // namespace ocellus::test
