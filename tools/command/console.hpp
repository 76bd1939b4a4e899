// Messages and progress on standard error.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tenon::tools {

/// False, with errno set, if not all could be written.
bool write_fully(int descriptor, std::string_view bytes);

/// Replaces control characters other than newlines, which names from files may hold.
std::string printable(std::string_view text);

void print_error(std::string_view message);

/// Says each warning once, however often it is given.
void print_warning(std::string_view message);

/// A sink for tenon_options_set_log.
void print_log(void* context, uint32_t level, const char* message);

/// On a terminal, shows a line until the next message replaces it.
void show_progress(std::string_view line);
void clear_progress();

/// A watcher for tenon_options_set_progress.
void show_task_progress(void* context, const char* task, uint64_t done, uint64_t total);

}  // namespace tenon::tools
