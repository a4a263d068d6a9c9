#include "ocellus/runtime/passes.hpp"

#include "runtime/core/check.hpp"
#include "runtime/passes/constant_folding.hpp"

namespace ocellus {
namespace {

/// Creates the named pass, and removes the options that it uses from `options`.
Pass make_pass(std::string_view name, PassOptions& options) {
  if (name == "ConstantFolding") return [](const Model& model) { fold_constants(model); };
  if (name == "CompressToF16") return CompressToF16{};
  if (name == "LowLatency2") {
    const auto option = options.extract("use_const_initializer");
    const std::string value = option.empty() ? "false" : option.mapped();
    check(value == "true" || value == "false", "use_const_initializer should be true or false, but is '{}'",
          value);
    return LowLatency2{value == "true"};
  }
  check(name == "MakeStateful",
        "there is no pass '{}': expected ConstantFolding, CompressToF16, LowLatency2 or MakeStateful", name);
  MakeStateful pass{{options.begin(), options.end()}};
  options.clear();
  return pass;
}

}  // namespace

PassManager& PassManager::add(Pass pass) {
  check(pass != nullptr, "the pass is null");
  passes_.push_back(std::move(pass));
  return *this;
}

PassManager& PassManager::add(std::string_view name, const PassOptions& options) {
  PassOptions unused = options;
  Pass pass = make_pass(name, unused);
  if (!unused.empty()) fail("pass {} has no option '{}'", name, unused.begin()->first);
  return add(std::move(pass));
}

void PassManager::run(Model& model) const {
  for (const Pass& pass : passes_) {
    pass(model);
    model.validate();
  }
}

}  // namespace ocellus
