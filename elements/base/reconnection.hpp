// When a live source counts as lost, and how long to wait before the next try.
#pragma once

#include <chrono>

#include "elements/base/property.hpp"
#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

struct Reconnection {
  bool reconnect = true;
  /// In seconds.
  double timeout = 10;
  double max_backoff = 15;

  static void properties(PropertyTable<Reconnection>& table);
  /// What to say of a stream whose last frame came `silence` ago; empty while that is not too long.
  std::string frozen_after(std::chrono::duration<double> silence) const;
};

/// Waits that double, with some chance in them so that the cameras behind one switch do not return at once.
class Backoff {
 public:
  explicit Backoff(const Reconnection& settings) : most_(settings.max_backoff) {}

  /// The wait after a connection that gave frames for that long. One that lasted starts the series afresh.
  std::chrono::duration<double> next(std::chrono::duration<double> lasted);

 private:
  double most_;
  double last_ = 0;
};

}  // namespace ocellus
