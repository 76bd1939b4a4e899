#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "opened.hpp"

namespace tenon::conform::contract {

/// Nodes that the core has placed on the plugin.
struct Partition {
  const tenon_graph& graph;
  bool fuse;
};

class Program;

/// What a program is made from: with neither, it is compiled.
struct Origin {
  const Program* earlier = nullptr;   ///< For reshape.
  const std::string* blob = nullptr;  ///< For import_program.
};

/// A program of the plugin under test, with all that was lent to make it.
class Program {
 public:
  /// Throws a Fault. `backend` and the partition's graph must outlive it.
  Program(const Opened& backend, Partition partition, const Conditions& conditions,
          Origin origin = {});
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  const Opened& backend() const { return backend_; }
  const Partition& partition() const { return partition_; }
  const tenon_program* handle() const { return handle_.get(); }
  uint64_t workspace_bytes() const { return workspace_bytes_; }

  /// Nothing if the plugin does not describe its programs.
  std::optional<size_t> step_count() const { return step_count_; }

  /// Null if the plugin needs none.
  std::shared_ptr<tenon_runner> create_runner() const;
  std::string export_blob() const;

  /// Throws a Fault if anything that was lent has been misused.
  void verify() const;

 private:
  void lend_constants();
  void read_steps();

  const Opened& backend_;
  Partition partition_;
  const char* maker_;
  GraphCopy lent_;
  std::deque<Region> regions_;  ///< The constants and the blob.
  Call making_;
  std::shared_ptr<tenon_program> handle_;  ///< After all that must outlast it.
  uint64_t workspace_bytes_ = 0;
  std::optional<size_t> step_count_;
};

}  // namespace tenon::conform::contract
