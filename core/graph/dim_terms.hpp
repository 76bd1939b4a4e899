// The inside of Dim, for the files that implement it.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "graph/dim.hpp"

namespace tenon::core {

/// 128 bits of an expression's structure, which stand for its identity. Comparing the structures
/// themselves could take exponential time, since they share parts.
using Fingerprint = std::array<uint64_t, 2>;

/// What is known of an expression without evaluating it.
struct Summary {
  Fingerprint fingerprint{};
  Bounds bounds;
  std::vector<SymbolId> symbols;
  uint32_t depth = 0;
};

struct Atom {
  enum class Kind : uint8_t { Symbol, FloorDiv, Min, Max, Less, Equal, Select, Broadcast, Scaled };

  Kind kind;
  Dims operands;
  Summary summary;
};

struct Term {
  int64_t coefficient;
  std::vector<std::shared_ptr<const Atom>> factors;  ///< Sorted by fingerprint.
};

struct Polynomial {
  std::vector<Term> terms;  ///< Distinct, of falling degree, none zero or constant.
  Summary summary;
};

struct DimAccess {
  static int64_t offset(const Dim& dim) { return dim.offset_; }
  static const Polynomial* polynomial(const Dim& dim) { return dim.polynomial_.get(); }

  static Dim make(int64_t offset, std::shared_ptr<const Polynomial> polynomial) {
    Dim dim(offset);
    dim.polynomial_ = std::move(polynomial);
    return dim;
  }
};

/// All the terms, with the constant one last unless it is 0.
std::vector<Term> terms_of(const Dim& dim);

/// The sum of terms in any order.
Dim sum_of(std::vector<Term> terms);

Dim make_atom(Atom::Kind kind, Dims operands, Bounds bounds);

/// The atom of that kind that `dim` consists of, apart from its offset; null if there is none.
const Atom* sole_atom(const Dim& dim, Atom::Kind kind);

/// The value of an atom other than a symbol or Select, given those of its operands.
int64_t apply_function(Atom::Kind kind, std::span<const int64_t> operands);

}  // namespace tenon::core
