#include <algorithm>
#include <cmath>
#include <numeric>

#include "vector_harness.hpp"

namespace tenon::test::vector {
namespace {

/// One for each element size.
const std::vector kSizes{DType::Int8, DType::Int16, DType::Float32, DType::Int64};

void check_transpose(const Kernels& kernels, const Tensor& x, const Index& permutation) {
  Index shape;
  for (const int64_t axis : permutation) {
    shape.push_back(x.shape[axis]);
  }
  Index source(shape.size());
  check(kernels, {Op::Transpose, {x}, {{"permutation", permutation}}},
        tabulate(x.dtype, shape, [&](const Index& p) {
          for (size_t axis = 0; axis < p.size(); ++axis) {
            source[permutation[axis]] = p[axis];
          }
          return x.at(source);
        }));
}

KERNEL_TEST(transposes_matrices, "Transpose takes matrices of every small size, and long ones") {
  for (int64_t rows = 1; rows <= 19; ++rows) {
    for (int64_t columns = 1; columns <= 19; ++columns) {
      check_transpose(kernels, random_tensor({rows, columns}), {1, 0});
    }
    check_transpose(kernels, random_tensor({rows, 4099}), {1, 0});
    check_transpose(kernels, random_tensor({4099, rows}), {1, 0});
  }
  check_transpose(kernels, random_tensor({259, 197}), {1, 0});
}

KERNEL_TEST(transposes_any, "Transpose takes every permutation and element size") {
  for (const DType dtype : kSizes) {
    for (const Index& shape :
         {Index{}, Index{2, 3, 17, 9}, Index{35, 1, 40, 2}, Index{3, 2, 5000}}) {
      const Tensor x = random_tensor(shape, dtype);
      Index permutation(shape.size());
      std::iota(permutation.begin(), permutation.end(), 0);
      do {
        check_transpose(kernels, x, permutation);
      } while (std::ranges::next_permutation(permutation).found);
    }
  }
}

KERNEL_TEST(slices, "Slice steps forwards and backwards, over runs of every length") {
  const auto slice = [&](const Tensor& x, const Index& starts, const Index& steps,
                         const Index& shape) {
    check(kernels, {Op::Slice, {x}, {{"starts", starts}, {"steps", steps}}},
          tabulate(x.dtype, shape, [&](Index p) {
            for (size_t axis = 0; axis < p.size(); ++axis) {
              p[axis] = starts[axis] + p[axis] * steps[axis];
            }
            return x.at(p);
          }));
  };
  for (const DType dtype : kSizes) {
    const Tensor x = random_tensor({5, 6, 140}, dtype);
    for (int64_t length = 1; length <= 140; length += length < 70 ? 1 : 35) {
      slice(x, {1, 0, 140 - length}, {1, 2, 1}, {4, 3, length});
    }
    slice(x, {4, 5, 139}, {-1, -1, -1}, {5, 6, 140});
    slice(x, {4, 1, 138}, {-2, 1, -3}, {3, 5, 47});
    slice(x, {0, 2, 3}, {1, INT64_MAX, 1}, {5, 1, 1});
  }
}

KERNEL_TEST(expands, "Expand repeats any axes") {
  for (const DType dtype : kSizes) {
    for (const Index& shape :
         {Index{2, 3, 2}, Index{3, 9, 5}, Index{2, 5, 67}, Index{2, 3, 9000}}) {
      for (unsigned axes = 0; axes < 8; ++axes) {
        const Tensor x =
            random_tensor({(axes & 1U) != 0 ? 1 : shape[0], (axes & 2U) != 0 ? 1 : shape[1],
                           (axes & 4U) != 0 ? 1 : shape[2]},
                          dtype);
        check(kernels, {Op::Expand, {x}},
              tabulate(dtype, shape, [&](const Index& p) { return x.at(p); }));
      }
    }
  }
}

KERNEL_TEST(concatenates, "Concat joins unequal and empty parts along any axis") {
  for (const DType dtype : kSizes) {
    for (int64_t axis = 0; axis < 3; ++axis) {
      Index shape{21, 30, 40};
      std::vector<Tensor> parts;
      for (const int64_t extent : {1, 0, 35, 3}) {
        shape[axis] = extent;
        parts.push_back(random_tensor(shape, dtype));
      }
      shape[axis] = 39;
      check(kernels, {Op::Concat, parts, {{"axis", Index{axis}}}},
            tabulate(dtype, shape, [&](Index p) {
              const Tensor* part = parts.data();
              for (; p[axis] >= part->shape[axis]; ++part) {
                p[axis] -= part->shape[axis];
              }
              return part->at(p);
            }));
    }
  }
}

/// Negative where the constant goes.
int64_t padded_source(const std::string& mode, int64_t i, int64_t extent) {
  while (i < 0 || i >= extent) {
    if (mode == "constant") {
      return -1;
    }
    if (mode == "edge" || extent == 1) {
      i = i < 0 ? 0 : extent - 1;
    } else if (mode == "wrap") {
      i += i < 0 ? extent : -extent;
    } else {
      i = i < 0 ? -i : 2 * (extent - 1) - i;
    }
  }
  return i;
}

KERNEL_TEST(pads, "Pad extends every axis in each mode, even by more than its extent") {
  const std::vector<std::pair<Index, Index>> cases{{{4, 1, 3}, {1, 2, 8, 0, 1, 7}},
                                                   {{60, 50, 9}, {2, 3, 0, 1, 2, 0}},
                                                   {{1, 2, 40}, {0, 0, 37, 0, 0, 11}}};
  for (const DType dtype : kSizes) {
    for (const std::string mode : {"constant", "edge", "wrap", "reflect"}) {
      for (const auto& sizes : cases) {
        const Tensor x = random_tensor(sizes.first, dtype);
        const Index& amounts = sizes.second;
        const Number fill = amounts[0] == 0 ? 0 : 7;
        Index shape = x.shape;
        for (size_t axis = 0; axis < 3; ++axis) {
          shape[axis] += amounts[axis] + amounts[axis + 3];
        }
        check(kernels,
              {Op::Pad,
               {x, fill == 0 ? kAbsent : Tensor{dtype, {}, {fill}}},
               {{"pads", amounts}, {"mode", mode}}},
              tabulate(dtype, shape, [&](Index p) {
                for (size_t axis = 0; axis < 3; ++axis) {
                  p[axis] = padded_source(mode, p[axis] - amounts[axis], x.shape[axis]);
                }
                return std::ranges::min(p) < 0 ? fill : x.at(p);
              }));
      }
    }
  }
}

/// From -extent to extent - 1.
Tensor random_indices(const Index& shape, int64_t extent, DType dtype = DType::Int64) {
  Tensor indices = random_tensor(shape, DType::UInt8);
  indices.dtype = dtype;
  for (Number& index : indices.elements) {
    index = static_cast<int64_t>(index) % (2 * extent) - extent;
  }
  return indices;
}

int64_t resolve(Number index, int64_t extent) {
  return static_cast<int64_t>(index < 0 ? index + extent : index);
}

KERNEL_TEST(gathers, "the gathers follow indices of either sign and width along any axis") {
  for (const DType dtype : kSizes) {
    for (const DType index_type : {DType::Int32, DType::Int64}) {
      for (int64_t axis = 0; axis < 3; ++axis) {
        const Tensor x = random_tensor({37, 29, 3}, dtype);
        const int64_t extent = x.shape[axis];
        const Tensor list = random_indices({41}, extent, index_type);
        Index shape = x.shape;
        shape[axis] = 41;
        check(kernels, {Op::Gather, {x, list}, {{"axis", Index{axis}}}},
              tabulate(dtype, shape, [&](Index p) {
                p[axis] = resolve(list.at({p[axis]}), extent);
                return x.at(p);
              }));
        const Tensor each = random_indices({5, 7, 2}, extent, index_type);
        check(kernels, {Op::GatherElements, {x, each}, {{"axis", Index{axis}}}},
              tabulate(dtype, each.shape, [&](Index p) {
                p[axis] = resolve(each.at(p), extent);
                return x.at(p);
              }));
      }
      const Tensor x = random_tensor({3, 5, 5, 6}, dtype);
      const Tensor pairs = random_indices({3, 4, 2}, 3, index_type);
      const auto index = [&](const Index& p, int64_t which, int64_t extent) {
        return resolve(pairs.at({p[0], p[1], which}), extent);
      };
      check(kernels, {Op::GatherND, {x, pairs}, {{"batch_axes", Index{1}}}},
            tabulate(dtype, {3, 4, 6}, [&](const Index& p) {
              return x.at({p[0], index(p, 0, 5), index(p, 1, 5), p[2]});
            }));
      check(kernels, {Op::GatherND, {x, pairs}, {{"batch_axes", Index{0}}}},
            tabulate(dtype, {3, 4, 5, 6}, [&](const Index& p) {
              return x.at({index(p, 0, 3), index(p, 1, 5), p[2], p[3]});
            }));
    }
  }
}

KERNEL_TEST(scatters, "the scatters combine repeated indices in order") {
  const std::vector<std::pair<std::string, std::vector<Number>>> cases{{"none", {1, 30, 3, -5}},
                                                                       {"add", {1, 32, 3, 9}},
                                                                       {"mul", {1, 60, 3, -200}},
                                                                       {"max", {1, 30, 3, 10}},
                                                                       {"min", {1, 2, 3, -5}}};
  for (const DType dtype : {DType::Float32, DType::Int32, DType::Int64}) {
    for (const auto& [reduction, expected] : cases) {
      const Tensor x = row_of({1, 2, 3, 4}, dtype);
      const Tensor updates = row_of({10, 30, -5}, dtype);
      Tensor indices = row_of({3, 1, -1}, DType::Int64);
      const std::vector<Attribute> attributes{{"axis", Index{0}}, {"reduction", reduction}};
      check(kernels, {Op::ScatterElements, {x, indices, updates}, attributes},
            row_of(expected, dtype));
      indices.shape = {3, 1};
      check(kernels, {Op::ScatterND, {x, indices, updates}, attributes}, row_of(expected, dtype));
    }
  }
  for (const DType dtype : kSizes) {
    const Tensor x{dtype, {3, 2}, {1, 2, 3, 4, 5, 6}};
    const Tensor updates{dtype, {2, 2}, {7, 8, 9, 10}};
    const std::vector<Attribute> attributes{{"axis", Index{0}}, {"reduction", "none"}};
    check(kernels, {Op::ScatterND, {x, {DType::Int32, {2, 1}, {2, 0}}, updates}, attributes},
          {dtype, {3, 2}, {9, 10, 3, 4, 7, 8}});
    check(kernels,
          {Op::ScatterElements, {x, {DType::Int32, {2, 2}, {2, 0, 1, 1}}, updates}, attributes},
          {dtype, {3, 2}, {1, 8, 9, 10, 7, 6}});
  }
}

KERNEL_TEST(constant_indices, "constant indices give the same results, in runs or not") {
  const Tensor x = random_tensor({2, 12});
  for (const auto& list : std::vector<std::vector<Number>>{
           {3, 4, 5, 6, 7, 8}, {9, 10, -1, 0, 1, 2}, {0, 1, 2, 3, 7, 8}, {5, 6, 7, 1, 2, 9}}) {
    Tensor indices = constant(row_of(list, DType::Int64));
    check(kernels, {Op::Gather, {x, indices}, {{"axis", Index{1}}}},
          tabulate(x.dtype, {2, 6},
                   [&](const Index& p) { return x.at({p[0], resolve(list[p[1]], 12)}); }));
    const Tensor updates = random_tensor({6});
    const Tensor before = random_tensor({12});
    Tensor after = before;
    for (size_t i = 0; i < list.size(); ++i) {
      after.elements[resolve(list[i], 12)] += updates.elements[i];
    }
    indices.shape = {6, 1};
    check(kernels, {Op::ScatterND, {before, indices, updates}, {{"reduction", "add"}}}, after);
  }
  CHECK_THROWS_WITH(
      check(kernels,
            {Op::Gather, {x, constant(row_of({0, 2}, DType::Int32))}, {{"axis", Index{0}}}}, x),
      doctest::Contains("the index 2 is out of range"));
}

KERNEL_TEST(rejects_indices, "an index out of range fails the run and is named") {
  const Tensor x = random_tensor({4});
  const Tensor one = random_tensor({1});
  const std::vector<Attribute> attributes{
      {"axis", Index{0}}, {"batch_axes", Index{0}}, {"reduction", "none"}};
  for (const int64_t bad : {int64_t{4}, int64_t{-5}, INT64_MIN, INT64_MAX}) {
    const std::string message =
        "the index " + std::to_string(bad) + " is out of range: it must be from -4 to 3";
    for (const Op op :
         {Op::Gather, Op::GatherElements, Op::GatherND, Op::ScatterElements, Op::ScatterND}) {
      const bool has_tuples = op == Op::GatherND || op == Op::ScatterND;
      const bool is_scatter = op == Op::ScatterElements || op == Op::ScatterND;
      const Tensor indices{
          DType::Int64, has_tuples ? Index{1, 1} : Index{1}, {static_cast<Number>(bad)}};
      CHECK_THROWS_WITH(check(kernels, {op, {x, indices, is_scatter ? one : kAbsent}, attributes},
                              is_scatter ? x : one),
                        doctest::Contains(message.c_str()));
    }
  }
}

KERNEL_TEST(counts, "Iota counts from 0") {
  for (const DType dtype : {DType::Float32, DType::Int32, DType::Int64}) {
    check(kernels, {Op::Iota, {}}, row_of({0, 1, 2, 3, 4}, dtype));
  }
}

}  // namespace
}  // namespace tenon::test::vector
