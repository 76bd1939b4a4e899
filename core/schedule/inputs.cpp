#include "schedule/inputs.hpp"

#include <algorithm>

#include "graph/errors.hpp"

namespace tenon::core {
namespace {

std::string list_names(std::span<const Port> ports) {
  return ports.empty() ? "none"
                       : join(ports, ", ", [](const Port& p) { return '"' + p.name + '"'; });
}

bool fits(std::span<const int64_t> given, const Extents& declared) {
  return std::ranges::equal(given, declared, [](int64_t a, int64_t b) { return b < 0 || a == b; });
}

std::string_view remedy(std::span<const int64_t> given, const Extents& declared) {
  Extents changed(given.begin(), given.end());
  if (given.size() + 1 == declared.size()) {
    changed.insert(changed.begin(), 1);
    return fits(changed, declared) ? "; add a batch axis in front" : "";
  }
  if (given.size() < 3) {
    return "";
  }
  std::rotate(changed.begin() + 1, changed.end() - 1, changed.end());
  if (fits(changed, declared)) {
    return "; transpose it to channels-first";
  }
  changed.assign(given.begin(), given.end());
  std::rotate(changed.begin() + 1, changed.begin() + 2, changed.end());
  return fits(changed, declared) ? "; transpose it to channels-last" : "";
}

size_t index_of(std::span<const Port> ports, std::string_view name) {
  const auto port = std::ranges::find(ports, name, &Port::name);
  if (port == ports.end()) {
    throw invalid("the model has no input \"{}\"; its inputs are {}", name, list_names(ports));
  }
  return static_cast<size_t>(port - ports.begin());
}

/// Returns the number of elements.
int64_t check_size(const Port& port, const tenon_tensor& tensor) {
  if (tensor.rank < 0 || (tensor.rank > 0 && tensor.shape == nullptr)) {
    throw invalid("input \"{}\" has no shape", port.name);
  }
  const std::span<const int64_t> extents(tensor.shape, static_cast<size_t>(tensor.rank));
  // An input that only needs transposing is a mistake even where other extents are taken.
  const bool is_tried = port.takes_other_extents && port.extents &&
                        extents.size() == port.extents->size() &&
                        (fits(extents, *port.extents) || remedy(extents, *port.extents).empty());
  if (port.extents && !is_tried && !fits(extents, *port.extents)) {
    throw invalid("input \"{}\" is {} but the model takes {}{}", port.name, to_string(extents),
                  to_string(*port.extents), remedy(extents, *port.extents));
  }
  try {
    return element_count(extents);
  } catch (const Error& error) {
    throw in_context(fmt::format("input \"{}\"", port.name), error);
  }
}

void check_input(const Port& port, const tenon_tensor& tensor) {
  const DType dtype{tensor.dtype};
  if (dtype != port.dtype) {
    throw invalid("input \"{}\" is {} but the model takes {}; convert it", port.name,
                  name_of(dtype), name_of(*port.dtype));
  }
  const int64_t count = check_size(port, tensor);
  if (count != 0 && tensor.data == nullptr) {
    throw invalid("input \"{}\" has no data", port.name);
  }
  if (count != 0 && reinterpret_cast<uintptr_t>(tensor.data) % size_of(dtype) != 0) {
    throw invalid("the data of input \"{}\" is not aligned to {} bytes", port.name, size_of(dtype));
  }
}

}  // namespace

void match_inputs(std::span<const Port> ports, std::span<const tenon_tensor> given,
                  std::span<const tenon_tensor*> matched) {
  std::ranges::fill(matched, nullptr);
  for (const tenon_tensor& tensor : given) {
    if (tensor.name == nullptr) {
      continue;
    }
    const tenon_tensor*& match = matched[index_of(ports, tensor.name)];
    if (match != nullptr) {
      throw invalid("input \"{}\" is given twice", tensor.name);
    }
    match = &tensor;
  }
  for (const tenon_tensor& tensor : given) {
    if (tensor.name != nullptr) {
      continue;
    }
    const auto free = std::ranges::find(matched, nullptr);
    if (free == matched.end()) {
      throw invalid("{} inputs are given, but the model's inputs are {}", given.size(),
                    list_names(ports));
    }
    *free = &tensor;
  }
  for (size_t i = 0; i < ports.size(); ++i) {
    if (matched[i] == nullptr) {
      throw invalid("input \"{}\" is missing; the model's inputs are {}", ports[i].name,
                    list_names(ports));
    }
    check_input(ports[i], *matched[i]);
  }
}

std::vector<std::vector<Extents>> match_sizes(std::span<const Port> ports,
                                              std::span<const tenon_tensor> given) {
  std::vector<std::vector<Extents>> sizes(ports.size());
  for (const tenon_tensor& tensor : given) {
    if (tensor.name == nullptr && ports.size() != 1) {
      throw invalid("a size needs its input's name, as the model's inputs are {}",
                    list_names(ports));
    }
    const size_t index = tensor.name != nullptr ? index_of(ports, tensor.name) : 0;
    check_size(ports[index], tensor);
    sizes[index].emplace_back(tensor.shape, tensor.shape + tensor.rank);
  }
  for (size_t i = 0; i < ports.size(); ++i) {
    if (sizes[i].empty() && ports[i].is_fixed()) {
      sizes[i].push_back(*ports[i].extents);
    }
  }
  return sizes;
}

}  // namespace tenon::core
