// Replaces glibc's allocation functions, through which operator new goes too, with counting ones.
// It includes none of the headers that declare them.
#include "tests/core/allocation_counter.hpp"

#include <cerrno>
#include <cstddef>

#include <sys/syscall.h>
#include <unistd.h>

namespace {

uint64_t count = 0;

template <typename T>
T counted(T result) {
  __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED);
  return result;
}

}  // namespace

uint64_t tenon::core::test::allocation_count() {
  return __atomic_load_n(&count, __ATOMIC_RELAXED);
}

#pragma GCC visibility push(default)
extern "C" {

void* __libc_malloc(size_t bytes);
void* __libc_calloc(size_t elements, size_t bytes);
void* __libc_realloc(void* memory, size_t bytes);
void* __libc_memalign(size_t alignment, size_t bytes);

void* malloc(size_t bytes) {
  return counted(__libc_malloc(bytes));
}

void* calloc(size_t elements, size_t bytes) {
  return counted(__libc_calloc(elements, bytes));
}

void* realloc(void* memory, size_t bytes) {
  return counted(__libc_realloc(memory, bytes));
}

void* aligned_alloc(size_t alignment, size_t bytes) {
  return counted(__libc_memalign(alignment, bytes));
}

int posix_memalign(void** memory, size_t alignment, size_t bytes) {
  *memory = aligned_alloc(alignment, bytes);
  return *memory != nullptr ? 0 : ENOMEM;
}

void* mmap(void* address, size_t bytes, int protection, int flags, int file, off_t offset) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the system call returns the address as an integer.
  return reinterpret_cast<void*>(
      counted(syscall(SYS_mmap, address, bytes, protection, flags, file, offset)));
}

}  // extern "C"
#pragma GCC visibility pop
