// The Outlet that sends to a broker or a webhook, through a DeliveryQueue.
#pragma once

#include <gst/gst.h>

#include <functional>
#include <string>
#include <vector>

#include "elements/publish/delivery_queue.hpp"
#include "elements/publish/outlet.hpp"

namespace ocellus {

/// A broker or a webhook, and how to reach it.
struct Remote {
  /// Its `state` is left to the outlet.
  DeliveryQueue::Settings queue;
  /// The settings, other than the queue's destination, that outlets must have in common to share a
  /// connection.
  std::vector<std::string> identity;
  DeliveryQueue::Connect connect;
  /// The topic as the user wrote it, and for one stream. A webhook has neither.
  std::string topic;
  std::function<std::string(const std::string& stream)> topic_of;
};

/// Outlets that share a connection and also have the same topic and `selection`, which names the frames that
/// they are sent, are one output and share its `backlog_size`. `element` posts the warnings and the delivery
/// reports.
std::unique_ptr<Outlet> open_remote_outlet(const Remote& remote, const BacklogSettings& backlog,
                                           std::string_view selection, GstElement* element);

}  // namespace ocellus
