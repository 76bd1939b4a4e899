// A plugin for qemu-aarch64 that counts how often each block of the guest's code runs:
//
//     qemu-aarch64 -plugin libblock_counter.so,output=FILE PROGRAM
//
// The guest marks a moment by closing the descriptor kMark. At each mark, FILE is overwritten with
// the counts since the one before, a block to a line: runs, offset in the program or library, its
// instructions in hexadecimal with commas between them, and that file's path. Counts are exact only
// while one thread runs.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <deque>
#include <fstream>
#include <iostream>
#include <mutex>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

// Version 1 of QEMU's plugin interface, which QEMU 6 to 8 have. Debian ships no header for it.
extern "C" {
struct Translation;
struct Instruction;
using OnTranslation = void(uint64_t plugin, Translation*);
using OnSystemCall = void(uint64_t plugin, unsigned cpu, int64_t number, uint64_t, uint64_t,
                          uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, OnTranslation*);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t plugin, OnSystemCall*);
void qemu_plugin_register_vcpu_tb_exec_inline(Translation*, int operation, void* counter,
                                              uint64_t operand);
size_t qemu_plugin_tb_n_insns(const Translation*);
Instruction* qemu_plugin_tb_get_insn(const Translation*, size_t index);
const void* qemu_plugin_insn_data(const Instruction*);
void* qemu_plugin_insn_haddr(const Instruction*);

[[gnu::visibility("default")]] int qemu_plugin_version = 1;
}

namespace {

constexpr int kAddOperation = 0;
constexpr int64_t kCloseCall = 57;
constexpr uint64_t kMark = 0x7e404000;

struct Block {
  uint64_t runs = 0;
  uintptr_t host_address = 0;
  std::vector<uint32_t> instructions;
};

struct Mapping {
  uintptr_t begin = 0;
  uintptr_t end = 0;
  uint64_t offset = 0;
  std::string path;
};

struct Counts {
  std::mutex mutex;
  std::string output;
  /// Translated code holds the address of each block's counter, so blocks never move.
  std::deque<Block> blocks;
};

Counts& counts() {
  // Never destroyed, since the guest's other threads run on while the process exits.
  static auto* const instance = new Counts;
  return *instance;
}

/// The guest's files are mapped into this process.
std::vector<Mapping> read_mappings() {
  std::vector<Mapping> mappings;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    std::istringstream fields(line);
    Mapping& mapping = mappings.emplace_back();
    char dash = 0;
    std::string unused;
    fields >> std::hex >> mapping.begin >> dash >> mapping.end >> unused >> mapping.offset;
    fields >> unused >> unused >> std::ws;
    std::getline(fields, mapping.path);
  }
  return mappings;
}

void write_block(std::ostream& file, const Block& block, const std::vector<Mapping>& mappings) {
  uint64_t offset = 0;
  std::string_view path;
  for (const Mapping& mapping : mappings) {
    if (mapping.begin <= block.host_address && block.host_address < mapping.end) {
      offset = block.host_address - mapping.begin + mapping.offset;
      path = mapping.path;
    }
  }
  file << std::dec << block.runs << ' ' << offset << std::hex;
  char separator = ' ';
  for (const uint32_t instruction : block.instructions) {
    file << separator << instruction;
    separator = ',';
  }
  file << ' ' << (path.empty() ? "[anonymous]" : path) << '\n';
}

void on_translation(uint64_t /*plugin*/, Translation* translation) {
  const std::scoped_lock lock(counts().mutex);
  Block& block = counts().blocks.emplace_back();
  block.instructions.resize(qemu_plugin_tb_n_insns(translation));
  for (size_t index = 0; index < block.instructions.size(); ++index) {
    const Instruction* instruction = qemu_plugin_tb_get_insn(translation, index);
    std::memcpy(&block.instructions[index], qemu_plugin_insn_data(instruction), sizeof(uint32_t));
    if (index == 0) {
      block.host_address = reinterpret_cast<uintptr_t>(qemu_plugin_insn_haddr(instruction));
    }
  }
  qemu_plugin_register_vcpu_tb_exec_inline(translation, kAddOperation, &block.runs, 1);
}

void on_system_call(uint64_t /*plugin*/, unsigned /*cpu*/, int64_t number, uint64_t first, uint64_t,
                    uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t) {
  if (number != kCloseCall || first != kMark) {
    return;
  }
  const std::scoped_lock lock(counts().mutex);
  const std::vector<Mapping> mappings = read_mappings();
  std::ofstream file(counts().output);
  for (Block& block : counts().blocks) {
    if (block.runs > 0) {
      write_block(file, block, mappings);
      block.runs = 0;
    }
  }
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int qemu_plugin_install(uint64_t plugin,
                                                                  const void* /*system*/, int argc,
                                                                  char** argv) {
  constexpr std::string_view kKey = "output=";
  if (argc != 1 || !std::string_view(argv[0]).starts_with(kKey)) {
    std::cerr << "block_counter takes one argument, output=FILE\n";
    return 1;
  }
  counts().output = argv[0] + kKey.size();
  qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
  qemu_plugin_register_vcpu_syscall_cb(plugin, on_system_call);
  return 0;
}
