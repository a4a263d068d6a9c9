// GLib and GStreamer are not instrumented, and their locks and reference counts are bare atomics, so
// ThreadSanitizer cannot see the ordering that they provide. These wrappers intercept the calls and
// report that ordering to it.
#ifdef __SANITIZE_THREAD__

#include <dlfcn.h>
#include <gst/gst.h>
#include <link.h>
#include <sanitizer/tsan_interface.h>

#include <cstring>

#define ORIGINAL(name)                                                                          \
  [] {                                                                                          \
    static auto* const original = reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name)); \
    return original;                                                                            \
  }()

namespace {

template <class Result>
Result acquired(void* lock, Result result) {
  if (result) __tsan_acquire(lock);
  return result;
}

bool is_in_gstreamer(void* code) {
  dl_find_object found{};
  return _dl_find_object(code, &found) == 0 &&
         std::strstr(found.dlfo_link_map->l_name, "/libgst") != nullptr &&
         std::strstr(found.dlfo_link_map->l_name, "libgstocellus") == nullptr;
}

}  // namespace

extern "C" {

/// Suppresses reports about uninstrumented libraries' own memory. Our code's accesses are still
/// checked, except in a race with OpenCV on either side.
const char* __tsan_default_suppressions() {
  return "called_from_lib:libglib-2.0.so\n"
         "called_from_lib:libgobject-2.0.so\n"
         "called_from_lib:libgstreamer-1.0.so\n"
         "called_from_lib:libgstbase-1.0.so\n"
         "race:libopencv_\n";
}

void g_mutex_lock(GMutex* mutex) {
  ORIGINAL(g_mutex_lock)(mutex);
  __tsan_acquire(mutex);
}

gboolean g_mutex_trylock(GMutex* mutex) { return acquired(mutex, ORIGINAL(g_mutex_trylock)(mutex)); }

void g_mutex_unlock(GMutex* mutex) {
  __tsan_release(mutex);
  ORIGINAL(g_mutex_unlock)(mutex);
}

/// GStreamer takes its state and stream locks in both orders, as when a decodebin adds elements.
/// ThreadSanitizer does not check the order of try-locks, so GStreamer's calls use those. Our own locks are
/// still checked.
void g_rec_mutex_lock(GRecMutex* mutex) {
  if (is_in_gstreamer(__builtin_return_address(0))) {
    while (g_rec_mutex_trylock(mutex) == FALSE) g_usleep(50);
  } else {
    ORIGINAL(g_rec_mutex_lock)(mutex);
  }
  __tsan_acquire(mutex);
}

gboolean g_rec_mutex_trylock(GRecMutex* mutex) {
  if (ORIGINAL(g_rec_mutex_trylock)(mutex) == FALSE) return FALSE;
  // ThreadSanitizer sees lock and unlock calls on the inner pthread mutex, but not trylock calls.
  constexpr unsigned how = __tsan_mutex_try_lock | __tsan_mutex_write_reentrant;
  __tsan_mutex_pre_lock(mutex->p, how);
  __tsan_mutex_post_lock(mutex->p, how, 0);
  return acquired(mutex, TRUE);
}

void g_rec_mutex_unlock(GRecMutex* mutex) {
  __tsan_release(mutex);
  ORIGINAL(g_rec_mutex_unlock)(mutex);
}

void g_cond_wait(GCond* condition, GMutex* mutex) {
  __tsan_release(mutex);
  ORIGINAL(g_cond_wait)(condition, mutex);
  __tsan_acquire(mutex);
}

gboolean g_cond_wait_until(GCond* condition, GMutex* mutex, gint64 end_time) {
  __tsan_release(mutex);
  const gboolean signalled = ORIGINAL(g_cond_wait_until)(condition, mutex, end_time);
  __tsan_acquire(mutex);
  return signalled;
}

void g_async_queue_push(GAsyncQueue* queue, gpointer item) {
  __tsan_release(queue);
  ORIGINAL(g_async_queue_push)(queue, item);
}

gpointer g_async_queue_try_pop(GAsyncQueue* queue) {
  return acquired(queue, ORIGINAL(g_async_queue_try_pop)(queue));
}

gpointer g_async_queue_timeout_pop(GAsyncQueue* queue, guint64 timeout) {
  return acquired(queue, ORIGINAL(g_async_queue_timeout_pop)(queue, timeout));
}

/// Any unref may be the last one and free the object, so it must be ordered after the other threads' uses.
void gst_mini_object_unref(GstMiniObject* object) {
  if (GST_IS_SAMPLE(object)) __tsan_release(gst_sample_get_buffer(GST_SAMPLE(object)));
  __tsan_release(object);
  __tsan_acquire(object);
  ORIGINAL(gst_mini_object_unref)(object);
}

GstFlowReturn gst_buffer_pool_acquire_buffer(GstBufferPool* pool, GstBuffer** buffer,
                                             GstBufferPoolAcquireParams* params) {
  const GstFlowReturn flow = ORIGINAL(gst_buffer_pool_acquire_buffer)(pool, buffer, params);
  if (flow == GST_FLOW_OK) __tsan_acquire(*buffer);
  return flow;
}

}  // extern "C"

#endif
