#include "checks.hpp"

namespace tenon::conform::contract {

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

}  // namespace tenon::conform::contract
