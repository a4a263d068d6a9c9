#include "elements/meta/buffer_lifetime.hpp"

#include <array>
#include <memory>
#include <utility>

namespace ocellus {
namespace {

struct LifetimeMeta {
  GstMeta meta;
  std::shared_ptr<void>* share;

  static LifetimeMeta& of(GstMeta* meta) { return *reinterpret_cast<LifetimeMeta*>(meta); }

  static gboolean create(GstMeta* meta, gpointer shared, GstBuffer* /*buffer*/) {
    of(meta).share = new std::shared_ptr<void>(*static_cast<std::shared_ptr<void>*>(shared));
    return TRUE;
  }

  static void destroy(GstMeta* meta, GstBuffer* /*buffer*/) { delete of(meta).share; }

  static gboolean copy(GstBuffer* target, GstMeta* meta, GstBuffer* /*source*/, GQuark /*type*/,
                       gpointer /*data*/) {
    return static_cast<gboolean>(gst_buffer_add_meta(target, meta->info, of(meta).share) != nullptr);
  }

  static const GstMetaInfo* info() {
    // With no tags, elements copy it whatever they do to the frame.
    static std::array<const gchar*, 1> tags{};
    static const GstMetaInfo* const registered =
        gst_meta_register(gst_meta_api_type_register("OcellusLifetimeMetaAPI", tags.data()),
                          "OcellusLifetimeMeta", sizeof(LifetimeMeta), create, destroy, copy);
    return registered;
  }
};

}  // namespace

void call_after_release(GstBuffer* writable_buffer, std::function<void()> callback) {
  std::shared_ptr<void> shared(nullptr, [callback = std::move(callback)](void* /*nothing*/) { callback(); });
  gst_buffer_add_meta(writable_buffer, LifetimeMeta::info(), &shared);
}

}  // namespace ocellus
