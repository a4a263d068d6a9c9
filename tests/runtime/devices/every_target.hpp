#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>

namespace ocellus::test {

inline std::vector<std::int64_t> highway_targets() { return hwy::SupportedAndGeneratedTargets(); }

inline std::string target_name(const testing::TestParamInfo<std::int64_t>& info) {
  return hwy::TargetName(info.param);
}

/// Runs a test with the kernels restricted to one instruction set.
class EveryTarget : public testing::TestWithParam<std::int64_t> {
 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
  bool is_first_target() const { return GetParam() == first_target_; }

 private:
  /// Queried before SetUp() restricts the targets.
  std::int64_t first_target_ = highway_targets().front();
};

}  // namespace ocellus::test
