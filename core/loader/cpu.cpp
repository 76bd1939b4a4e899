#include "loader/cpu.hpp"

#include <algorithm>
#include <cstdint>

#include <unistd.h>

#include <tenon/sdk/versioned.hpp>

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#elif defined(__aarch64__)
#include <asm/hwcap.h>
#include <sys/auxv.h>
#endif

namespace tenon::core {
namespace {

[[maybe_unused]] bool has_all(uint64_t word, uint64_t bits) {
  return (word & bits) == bits;
}

#if defined(__x86_64__)

struct Leaf {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
};

Leaf cpuid(unsigned number, unsigned subleaf) {
  Leaf leaf;
  __get_cpuid_count(number, subleaf, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
  return leaf;
}

/// The register files that the operating system saves.
uint32_t saved_state() {
  uint32_t low = 0;
  uint32_t high = 0;
  asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}

/// Linux lets a process use tile registers only once it has asked. It refuses if a thread has an
/// alternate signal stack that is too small for them.
bool may_use_tiles(const Leaf& extended) {
  constexpr uint32_t kTileState = 0x60000;
  constexpr uint32_t kTilesWithInt8 = 0x3000000;
  constexpr int kRequestPermission = 0x1023;  // ARCH_REQ_XCOMP_PERM
  constexpr int kTileData = 18;               // XFEATURE_XTILEDATA
  return has_all(extended.edx, kTilesWithInt8) && has_all(saved_state(), kTileState) &&
         syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
}

uint64_t read_features() {
  constexpr uint32_t kYmmState = 0x06;
  constexpr uint32_t kZmmState = 0xE6;
  const Leaf extended = cpuid(7, 0);
  if (!has_all(cpuid(1, 0).ecx, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C) ||
      !has_all(saved_state(), kYmmState) || !has_all(extended.ebx, bit_AVX2 | bit_BMI | bit_BMI2)) {
    return 0;
  }
  uint64_t features = TENON_CPU_AVX2;
  if (extended.eax >= 1 && has_all(cpuid(7, 1).eax, bit_AVXVNNI)) {
    features |= TENON_CPU_AVX_VNNI;
  }
  if (has_all(saved_state(), kZmmState) &&
      has_all(extended.ebx,
              bit_AVX512F | bit_AVX512CD | bit_AVX512BW | bit_AVX512DQ | uint32_t{1} << 31)) {
    features |= TENON_CPU_AVX512;  // Bit 31 is VL, whose macro some compilers make negative.
    features |= has_all(extended.ecx, bit_AVX512VNNI) ? TENON_CPU_AVX512_VNNI : 0;
    features |= may_use_tiles(extended) ? TENON_CPU_AMX_INT8 : 0;
  }
  return features;
}

#elif defined(__aarch64__)

uint64_t read_features() {
  const uint64_t first = getauxval(AT_HWCAP);
  return (has_all(first, HWCAP_ASIMD) ? TENON_CPU_NEON : 0) |
         (has_all(first, HWCAP_FPHP | HWCAP_ASIMDHP) ? TENON_CPU_NEON_FP16 : 0) |
         (has_all(first, HWCAP_ASIMDDP) ? TENON_CPU_NEON_DOT : 0) |
         (has_all(getauxval(AT_HWCAP2), HWCAP2_I8MM) ? TENON_CPU_NEON_I8MM : 0);
}

#else

uint64_t read_features() {
  return 0;
}

#endif

void read_caches([[maybe_unused]] tenon_cpu& cpu) {
#ifdef _SC_LEVEL1_DCACHE_SIZE
  uint64_t* bytes = cpu.cache_bytes;
  for (const int name : {_SC_LEVEL1_DCACHE_SIZE, _SC_LEVEL2_CACHE_SIZE, _SC_LEVEL3_CACHE_SIZE}) {
    *bytes++ = static_cast<uint64_t>(std::max(0L, sysconf(name)));
  }
#endif
}

}  // namespace

const tenon_cpu& this_cpu() {
  static const tenon_cpu kCpu = [] {
    auto cpu = make_versioned<tenon_cpu>();
    cpu.features = read_features();
    read_caches(cpu);
    return cpu;
  }();
  return kCpu;
}

tenon_cpu this_cpu_with(std::span<const uint64_t, 3> cache_bytes) {
  tenon_cpu cpu = this_cpu();
  for (size_t level = 0; level < cache_bytes.size(); ++level) {
    if (cache_bytes[level] != 0) {
      cpu.cache_bytes[level] = cache_bytes[level];
    }
  }
  return cpu;
}

}  // namespace tenon::core
