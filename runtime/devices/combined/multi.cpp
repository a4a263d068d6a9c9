// The MULTI device: runs the whole model on each of several devices, and balances inferences between them.
#include <algorithm>

#include "runtime/devices/combined/combined.hpp"
#include "runtime/devices/combined/dispatcher.hpp"

namespace ocellus::combined {
namespace {

class MultiDevice final : public CombinedDevice {
 public:
  explicit MultiDevice(Members members) : CombinedDevice(std::move(members), make_multi) {}

  Capacity capacity(int threads) const override {
    Capacity sum{.parallel = 0, .in_flight = 0, .offloads = true};
    for (const Member& member : members()) {
      sum.parallel += member.device->capacity(threads).parallel;
      sum.in_flight += member.device->capacity(threads).in_flight;
    }
    // A slow device is chosen only while requests queue at the fast one, so ask for enough requests to form a
    // queue.
    sum.in_flight += std::min(4 * sum.in_flight, 16);
    return sum;
  }

  std::shared_ptr<const Engine> make_engine(const Model& model, int threads) const override {
    auto dispatcher = std::make_shared<Dispatcher>(Dispatcher::Policy::soonest);
    for (auto member = members().rbegin(); member != members().rend(); ++member) {
      dispatcher->add_first(member->name, compile_engine(model.clone(), member->device, threads),
                            member->device->capacity(threads).in_flight);
    }
    return dispatcher;
  }
};

}  // namespace

std::shared_ptr<const Device> make_multi(Members members) {
  return std::make_shared<MultiDevice>(std::move(members));
}

}  // namespace ocellus::combined
