#include "tools/command/conform/supervisor.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <memory>

#include <unistd.h>

#include "tools/command/conform/worker.hpp"
#include "tools/command/console.hpp"
#include "tools/failure.hpp"

namespace tenon::tools {
namespace {

using conform::Result;
using Kind = Request::Kind;

/// Failures that are run again alone, to see whether their commands repeat them.
constexpr size_t kMostRepeats = 5;

conform::Finding finding_of(const Reply& reply) {
  const Json& answer = reply.answer;
  if (!reply.fault.empty()) {
    return {Result::Crashed, reply.fault, "the plugin " + reply.detail};
  }
  if (const std::string error = answer["error"].text(); !error.empty()) {
    return {Result::Error, "suite-error", error};
  }
  return {static_cast<Result>(answer["result"].count()), answer["fault"].text(),
          answer["detail"].text(), answer["graph"].text()};
}

/// Returns when there may be news, and in any case soon.
void await(std::vector<pollfd> descriptors) {
  poll(descriptors.data(), descriptors.size(), 10);
  if (std::ranges::any_of(descriptors,
                          [](const pollfd& d) { return (d.revents & POLLHUP) != 0; })) {
    // A child is ending, and poll would not wait again.
    usleep(200);
  }
}

Reply ask(Worker& worker, const Request& request) {
  worker.send(request);
  for (;;) {
    const std::array<pollfd, 2> descriptors = worker.descriptors();
    await({descriptors.begin(), descriptors.end()});
    if (std::optional<Reply> reply = worker.check()) {
      return std::move(*reply);
    }
  }
}

class Supervisor {
 public:
  Supervisor(const conform::Setup& setup, Findings& findings)
      : findings_(findings), settings_(findings.settings.conform) {
    for (const Record& record : findings.records) {
      waiting_.push_back(entries_.size());
      entries_.push_back(record.entry);
    }
    assignment_ = {setup, entries_};
  }

  void run() {
    std::vector<Seat> seats(std::min<size_t>(settings_.jobs, entries_.size()));
    for (bool is_busy = true; is_busy;) {
      std::vector<pollfd> descriptors;
      for (Seat& seat : seats) {
        advance(seat);
        if (seat.worker) {
          std::ranges::copy(seat.worker->descriptors(), std::back_inserter(descriptors));
        }
      }
      is_busy = !descriptors.empty();
      await(std::move(descriptors));
    }
    look_into_failures();
  }

 private:
  struct Seat {
    std::unique_ptr<Worker> worker;
    size_t cases_run = 0;
  };

  bool has_work() {
    while (!waiting_.empty() &&
           hangs_[findings_.records[waiting_.front()].expectation] >= kMostHangs) {
      waiting_.pop_front();
    }
    return !waiting_.empty();
  }

  void advance(Seat& seat) {
    const std::optional<Reply> reply = seat.worker ? seat.worker->check() : std::nullopt;
    if (reply && !take(*reply, seat)) {
      seat = {};
    } else if (reply && has_work()) {
      seat.worker->send({Kind::Examine, waiting_.front()});
      show(entries_[waiting_.front()].name);
      waiting_.pop_front();
    } else if (reply) {
      seat.worker->send({Kind::Unload});
    }
    if (!seat.worker && has_work()) {
      seat.worker = std::make_unique<Worker>(assignment_, settings_.timeout_s);
      seat.worker->send({Kind::Load});
    }
  }

  /// Returns whether the worker can go on.
  bool take(const Reply& reply, Seat& seat) {
    if (findings_.settings.verbosity > 0 && !reply.printed.empty()) {
      clear_progress();
      write_fully(STDERR_FILENO, printable(reply.printed));
    }
    const Request& request = seat.worker->request();
    if (request.kind == Kind::Load) {
      return take_load(reply);
    }
    if (request.kind == Kind::Unload) {
      if (!reply.fault.empty()) {
        add_record("unloading", reply, finding_of(reply));
      }
      return false;
    }
    Record& record = findings_.records[request.entry];
    record.finding = finding_of(reply);
    record.seconds = reply.seconds;
    record.was_alone = seat.cases_run++ == 0;
    record.was_own_work = reply.was_own_work;
    record.printed = record.went_wrong() ? reply.printed : "";
    hangs_[record.expectation] += reply.fault == "timeout" ? 1 : 0;
    failures_ += record.is_failure() ? 1 : 0;
    // After any failure, the process's memory may be damaged.
    return !record.went_wrong();
  }

  bool take_load(const Reply& reply) {
    const std::string error = reply.answer["error"].text();
    if (reply.fault.empty() && error.empty()) {
      findings_.identity = reply.answer;
      has_loaded_ = true;
      return true;
    }
    if (reply.was_own_work) {
      fail("the reference plugin {} while loading; install Tenon again", reply.detail);
    }
    if (reply.fault.empty() && !has_loaded_) {
      fail("cannot test {}: {}", settings_.plugin, error);
    }
    add_record("loading", reply,
               reply.fault.empty()
                   ? conform::Finding{Result::Failed, "cannot-open", "in a new process: " + error}
                   : finding_of(reply));
    waiting_.clear();
    return false;
  }

  /// Once, however many workers meet it.
  void add_record(std::string_view stage, const Reply& reply, conform::Finding finding) {
    const auto is_stage = [&](const Record& record) { return record.entry.name == stage; };
    if (std::ranges::none_of(findings_.records, is_stage)) {
      finding.detail += reply.fault.empty() ? "" : fmt::format(" while {}", stage);
      findings_.records.push_back({.entry = {.name = std::string(stage), .check = stage},
                                   .finding = std::move(finding),
                                   .printed = reply.printed,
                                   .seconds = reply.seconds,
                                   .command = repeating_command(findings_.settings, "")});
    }
  }

  void look_into_failures() {
    size_t failures = 0;
    for (size_t i = 0; i < entries_.size(); ++i) {
      Record& record = findings_.records[i];
      if (!record.went_wrong()) {
        continue;
      }
      record.command = repeating_command(findings_.settings, record.entry.name);
      const bool is_early = record.is_failure() && ++failures <= kMostRepeats;
      if (record.finding.result == Result::Crashed && (record.was_own_work || is_early)) {
        rehearse(i, record);
      }
      if (is_early && !record.was_alone && record.finding.fault != "timeout") {
        repeat_alone(i, record);
      }
    }
  }

  /// A crash in the suite's own code is the plugin's doing only if it needs the plugin.
  void rehearse(size_t entry, Record& record) {
    show_progress("Trying " + record.entry.name + " without the plugin...");
    Worker worker(assignment_, settings_.timeout_s);
    const Reply reply = ask(worker, {Kind::Rehearse, entry});
    record.finding.graph = reply.answer["graph"].text();
    if (!reply.fault.empty()) {
      record.finding = {Result::Error, "suite-error",
                        "the generator or the reference " + reply.detail +
                            ", also without the plugin; this is a fault in Tenon"};
    } else if (record.was_own_work) {
      record.finding.detail +=
          " outside its own calls: it damaged memory, or left a thread running. The case is sound "
          "without the plugin";
    }
  }

  void repeat_alone(size_t entry, Record& record) {
    show_progress("Trying " + record.entry.name + " alone...");
    Worker worker(assignment_, settings_.timeout_s);
    const Reply loaded = ask(worker, {Kind::Load});
    if (loaded.fault.empty() &&
        finding_of(ask(worker, {Kind::Examine, entry})).result == Result::Passed) {
      record.finding.detail +=
          "\nIt then passed in a new process, so it depends on timing or on the cases before it.";
    }
  }

  void show(const std::string& name) const {
    // A line that wraps could not be written over.
    show_progress(fmt::format("{} of {}, {} failed: {:.48}", entries_.size() - waiting_.size() + 1,
                              entries_.size(), failures_, name));
  }

  Findings& findings_;
  const ConformSettings& settings_;
  std::vector<conform::Entry> entries_;
  Assignment assignment_;
  std::deque<size_t> waiting_;
  std::map<size_t, size_t> hangs_;  ///< By Record::expectation.
  size_t failures_ = 0;
  bool has_loaded_ = false;
};

}  // namespace

void run_cases(const conform::Setup& setup, Findings& findings) {
  const Stopwatch stopwatch;
  Supervisor(setup, findings).run();
  findings.seconds = stopwatch.elapsed_ms() / 1000;
}

}  // namespace tenon::tools
