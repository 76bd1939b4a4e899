// The ways in which a program can be run.
#include <array>
#include <future>

#include "checks.hpp"

namespace tenon::conform::contract {
namespace {

void check_copies(const Opened& backend) {
  const std::shared_ptr<tenon_buffer> buffer = backend.create_buffer(16);
  backend.write_buffer(buffer.get(), 0, "0123456789abcdef");
  backend.write_buffer(buffer.get(), 5, "XYZ");
  backend.write_buffer(buffer.get(), 16, "");
  if (const std::string read = backend.read_buffer(buffer.get(), 3, 7); read != "34XYZ89") {
    throw fault("wrong-copy",
                "after writing \"0123456789abcdef\" at 0 and \"XYZ\" at 5, the 7 bytes at 3 "
                "read as {:?}",
                read);
  }
}

/// Two runners have a run in flight each. The later is finished first, on another thread.
Operands submit_two(const Program& program, const Operands& inputs, Conditions conditions,
                    Sitings sitings) {
  Launch first(program, program.create_runner(), inputs, sitings);
  Launch second(program, program.create_runner(), inputs);
  const Operands expected = first.run(conditions);
  conditions.is_profiled = true;
  first.submit(conditions, {0, 0});
  second.submit({});
  std::future<Operands> later = std::async(std::launch::async, [&] { return second.finish({}); });
  later.wait();
  Operands results = first.finish(conditions);
  for (const Operands& submitted : {later.get(), results}) {
    if (const auto differs = difference(program, expected, submitted)) {
      throw fault("unrepeatable", "submit and finish give other bits than run: {}", *differs);
    }
  }
  return results;
}

}  // namespace

void check_results(Trial& trial) {
  bool can_fuse = false;
  for (const bool fuse : {true, false}) {
    Treatment treatment = trial.treatment(fuse ? "fused" : "unfused");
    treatment.fuse = fuse;
    treatment.compile = [&](Partition partition, const Partition* /*earlier*/) {
      can_fuse = can_fuse || partition.graph.node_count > 1;
      auto program = std::make_unique<Program>(*treatment.backend, partition, treatment.conditions);
      if (!trial.setup().candidate().target.empty()) {
        program->export_blob();
        program->verify();
        program.reset();
      }
      return program;
    };
    if (fuse || can_fuse) {
      trial.undergo(treatment);
    }
  }
}

void check_workers(Trial& trial) {
  struct Team {
    uint32_t threads;
    Order order;
    const char* description;
  };
  constexpr std::array kTeams{Team{Setup::kThreads, Order::Reversed, "3 workers, last index first"},
                              Team{1, Order::Plain, "1 worker"},
                              Team{8, Order::Shuffled, "8 workers, indices in any order"},
                              Team{8, Order::Threaded, "8 workers at once"}};
  for (const auto& [threads, order, description] : kTeams) {
    Treatment treatment = trial.treatment(description);
    treatment.backend = &trial.setup().shared(threads);
    treatment.conditions.order = order;
    trial.undergo(treatment);
  }
}

void check_buffers(Trial& trial) {
  require_call(trial.table().create_buffer, "create_buffer");
  const Opened& backend = trial.setup().shared();
  check_copies(backend);
  const auto undergo = [&](const char* description, Sitings sitings) {
    Treatment treatment = trial.treatment(description);
    treatment.run = [&](const Program& program, const Operands& inputs) {
      return run_twice(program, inputs, treatment.conditions, sitings);
    };
    trial.undergo(treatment);
  };
  undergo("operands in buffers", {{&backend}, {&backend}});
  undergo("inputs in buffers", {.inputs = {&backend}});
  undergo("outputs in buffers", {.outputs = {&backend}});
  if ((trial.table().capabilities & TENON_CAN_SHARE_BUFFERS) != 0) {
    undergo("inputs in another backend's buffers", {{&trial.setup().shared(1)}, {&backend}});
  }
}

void check_submit(Trial& trial) {
  require_call(trial.table().submit, "submit");
  Treatment treatment = trial.treatment("submitted");
  const Siting siting{treatment.backend->has_buffers() ? treatment.backend : nullptr};
  treatment.run = [&](const Program& program, const Operands& inputs) {
    return submit_two(program, inputs, treatment.conditions, {siting, siting});
  };
  trial.undergo(treatment);
}

}  // namespace tenon::conform::contract
