// GLib and GStreamer are not instrumented, and their locks and reference counts are bare atomics, so
// ThreadSanitizer cannot see the order that they give. These stand in front of them and tell it.
#ifdef __SANITIZE_THREAD__

#include <dlfcn.h>
#include <gst/gst.h>
#include <sanitizer/tsan_interface.h>

#define ORIGINAL(name)                                                                    \
  [] {                                                                                    \
    static auto* const original = reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name)); \
    return original;                                                                      \
  }()

extern "C" {

void g_mutex_lock(GMutex* mutex) {
  ORIGINAL(g_mutex_lock)(mutex);
  __tsan_acquire(mutex);
}

gboolean g_mutex_trylock(GMutex* mutex) {
  const gboolean locked = ORIGINAL(g_mutex_trylock)(mutex);
  if (locked != FALSE) __tsan_acquire(mutex);
  return locked;
}

void g_mutex_unlock(GMutex* mutex) {
  __tsan_release(mutex);
  ORIGINAL(g_mutex_unlock)(mutex);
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

}  // extern "C"

#endif
