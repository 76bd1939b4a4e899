#include "formats/paddle/scope.hpp"

#include <algorithm>
#include <utility>

#include "formats/paddle/rules.hpp"
#include "graph/errors.hpp"

namespace tenon::core::paddle {
namespace {

constexpr int64_t kMaxOperations = 500'000;

}  // namespace

Item Item::of_array(Vars elements) {
  Item item;
  item.array = std::move(elements);
  return item;
}

Var Item::as_tensor() const {
  if (!tensor) {
    throw unsupported("expected a tensor, but found a tensor array");
  }
  return tensor;
}

const Vars& Item::as_array() const {
  if (!array) {
    throw invalid("expected a tensor array, but found a tensor");
  }
  return *array;
}

const Item* Scope::written(const std::string& name) const {
  const auto found = items_.find(name);
  if (found != items_.end()) {
    return &found->second;
  }
  return outer_ != nullptr ? outer_->written(name) : nullptr;
}

bool Scope::has(const std::string& name) const {
  return written(name) != nullptr || frame_.program.weights.contains(name);
}

Item Scope::find(const std::string& name) {
  if (const Item* item = written(name)) {
    return *item;
  }
  if (const auto weight = frame_.program.weights.find(name);
      weight != frame_.program.weights.end()) {
    if (!frame_.weights.contains(name)) {
      frame_.weights.emplace(name, weight->second.tensor());
    }
    return items_[name] = Var(builder_, builder_.constant(frame_.weights.at(name)));
  }
  if (const auto output = frame_.left_out.find(name); output != frame_.left_out.end()) {
    throw unsupported("it reads {}, which is not implemented", output->second);
  }
  throw invalid("the variable \"{}\" is read before it is written", name);
}

void Scope::lower(const Operation& operation) {
  builder_.set_node_name(operation.name);
  Call call(*this, operation);
  Results results = find_lowering(operation.type)(call);
  call.check_all_used();
  for (const auto& [slot, names] : operation.outputs) {
    const std::vector<Item>* items = results.find(slot, slot == operation.main_slot());
    if (items != nullptr && items->size() != names.size()) {
      throw invalid("it gives {} values for the {} of \"{}\"", items->size(), names.size(), slot);
    }
    for (size_t i = 0; i < names.size(); ++i) {
      if (items == nullptr) {
        frame_.left_out[names[i]] = fmt::format("the output {} of {}", slot, operation.type);
        continue;
      }
      const Item& item = (*items)[i];
      const bool gains_axis =
          item.tensor && item.tensor.rank() == 0 && frame_.program.lists_of_one.contains(names[i]);
      define(names[i], gains_axis ? item.tensor.with_rank(1) : item);
    }
  }
}

void Scope::lower(const Block& block) {
  frame_.operations_lowered += 1 + std::ssize(block.operations);
  if (frame_.operations_lowered > kMaxOperations) {
    throw unsupported("with its loops written out, the model has over {} operators",
                      kMaxOperations);
  }
  for (const std::string& name : block.arrays) {
    if (written(name) == nullptr) {
      define(name, Item::of_array({}));
    }
  }
  const std::string outer_name = builder_.node_name();
  for (const Operation& operation : block.operations) {
    const auto label = [&] { return fmt::format("{} \"{}\"", operation.type, operation.name); };
    try {
      lower(operation);
    } catch (const NeedsSizes& error) {
      throw NeedsSizes(in_context(label(), error).what());
    } catch (const Error& error) {
      throw in_context(label(), error);
    }
  }
  builder_.set_node_name(outer_name);
}

}  // namespace tenon::core::paddle
