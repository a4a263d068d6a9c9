#include "elements/base/upstream_check.hpp"

#include <algorithm>
#include <thread>

#include "elements/base/upstream_results.hpp"
#include "elements/support/errors.hpp"
#include "elements/support/refs.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

constexpr int frames_before_warning = 50;
constexpr std::size_t max_names_remembered = 100;

[[noreturn]] void refuse(const Mismatch& mismatch) {
  // gst-launch 1.22 prints an error that comes before its main loop has started, and then never exits.
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  fail_as(ErrorKind::settings, "{}", mismatch.text);
}

Labels names_in(const FrameResults& results, ResultKind kind) {
  Labels names;
  if (kind == ResultKind::objects) {
    for (const Object& object : results.objects) names.push_back(object.label);
  } else {
    for (const Event& event : results.events) names.insert(names.end(), {event.type, event.label});
  }
  return names;
}

}  // namespace

void UpstreamCheck::on_frame(const FrameResults& results) {
  if (contract_) check_links();
  for (Watch& watch : watches_) watch.note(results);
  warn_after(frames_before_warning);
}

void UpstreamCheck::on_end_of_stream() { warn_after(1); }

void UpstreamCheck::check_links() {
  const Ref<GstPad> sink(gst_element_get_static_pad(element_, "sink"));
  const bool has_needs = !contract_->needs.empty() || !contract_->zone_needs.empty();
  const AvailableResults available = has_needs ? available_at(sink.get()) : AvailableResults();
  for (const Mismatch& mismatch : contract_->unmet_needs(available)) {
    // An application may give a playing detector more `classes` later, and the element acts meanwhile.
    const Offer& objects = available[ResultKind::objects];
    const bool may_come = mismatch.effect == Effect::unused_name && !objects.has(mismatch.name) &&
                          objects.withheld.contains(mismatch.name);
    if (!may_come) refuse(mismatch);
    post_warning(element_, bus_code_for(ErrorKind::settings), mismatch.text);
  }
  for (Need need : contract_->needs) {
    const Offer offer = need.offer_in(available);
    const bool lacks_detector = need.kind == ResultKind::objects && offer.empty();
    std::erase_if(need.names, [&](const std::string& name) { return offer.has(name); });
    // `is_open`: upstream may add results that no contract declares, so only the frames can tell.
    if (offer.is_open && need.kind != ResultKind::tracks && (lacks_detector || !need.names.empty()))
      watches_.push_back({.need = std::move(need), .has_detector = !lacks_detector});
  }
  contract_.reset();
}

void UpstreamCheck::warn_after(int frames) {
  std::erase_if(watches_, [&](const Watch& watch) {
    const bool warns = !watch.is_done && watch.frames >= frames;
    if (warns) post_warning(element_, bus_code_for(ErrorKind::format), watch.warning());
    return warns || watch.is_done;
  });
}

void UpstreamCheck::Watch::note(const FrameResults& results) {
  const Labels names = names_in(results, need.kind);
  if (!has_detector) {
    // `searched`: a detector has run on the frame, even if it found nothing.
    has_detector = results.searched || !names.empty();
    frames = has_detector ? 0 : frames + static_cast<int>(results.analysed);
  }
  for (const std::string& name : names) {
    if (std::erase(need.names, name) == 0 && seen.size() < max_names_remembered &&
        std::ranges::count(seen, name) == 0) {
      seen.push_back(name);
    }
  }
  frames += static_cast<int>(!names.empty());
  is_done = has_detector && need.names.empty();
}

std::string UpstreamCheck::Watch::warning() const {
  if (!has_detector) return "no frame has come with a detector's results; " + need.remedy();
  std::vector<std::string> parts;
  for (const std::string& name : need.names) {
    const std::string hint = suggestion(name, seen);
    parts.push_back(message("no {} '{}' has come so far{}",
                            need.kind == ResultKind::objects ? "object of the class" : "event", name,
                            hint.ends_with('?') ? " (" + hint + ")" : ""));
  }
  return message("{}: {}{}", need.property, join(parts, "; "),
                 seen.empty() ? "" : "; others have: " + join(seen));
}

}  // namespace ocellus
