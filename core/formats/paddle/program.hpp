// A Paddle program, whichever file it came from. It has ProgramDesc's form: operators with named
// slots read and write named variables, and a variable may be written more than once.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "formats/mapped_file.hpp"
#include "formats/source.hpp"

namespace tenon::core::paddle {

using Names = std::vector<std::string>;
using NameSet = std::set<std::string, std::less<>>;

/// An operator's attribute. A single number is a list of one, and a bool is an integer.
struct Setting {
  void add_integer(int64_t value);

  /// Whether it is empty, 0 or false, as a feature that is switched off is.
  bool is_off() const;

  std::vector<double> reals;  ///< Every number.
  Extents integers;           ///< The same exactly, if they were given as integers.
  std::string text;
};

using Slots = std::map<std::string, Names, std::less<>>;

struct Block;

struct Operation {
  /// The variables of a slot, which are none if it is absent.
  const Names& input(std::string_view slot) const;
  const Names& output(std::string_view slot) const;

  /// The slot of its chief result.
  std::string_view main_slot() const;

  std::string type;
  std::string name;  ///< Unique in the program, once that is prepared.
  Slots inputs;      ///< An attribute that is given as a tensor is a slot of its name.
  Slots outputs;
  std::map<std::string, Setting, std::less<>> settings;
  std::vector<Block> blocks;
};

/// Copies each of `from` to its counterpart in `to`, all at once.
Operation assignment(Names from, Names to);

struct Block {
  std::vector<Operation> operations;
  Names arrays;  ///< Tensor arrays that exist, empty, from its start.
};

inline constexpr int kMaxNesting = 32;

/// A weight where it lies in its file.
struct Weight {
  /// A copy if the bytes are not aligned.
  Tensor tensor() const { return {dtype, extents, bytes.view.data(), bytes.owner}; }

  DType dtype;
  Extents extents;
  SharedBytes bytes;
};

struct Program {
  Block main;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  Names input_variables;
  Names output_variables;

  /// The persistable variables with their declared extents, in a combined file's order.
  std::map<std::string, Extents> declared_weights;
  std::map<std::string, Weight, std::less<>> weights;

  /// Variables declared with one axis of extent 1. Until Paddle 2.5 every scalar was.
  NameSet lists_of_one;
};

/// The type for a code of VarType::Type. Throws for one that Tenon lacks.
DType to_dtype(int64_t code);

}  // namespace tenon::core::paddle
