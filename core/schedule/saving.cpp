#include "schedule/saving.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "cache/backend_cache.hpp"
#include "cache/fingerprint.hpp"
#include "formats/tenon/reader.hpp"
#include "formats/tenon/writer.hpp"
#include "graph/errors.hpp"
#include "schedule/inputs.hpp"
#include "schedule/precompile.hpp"
#include "schedule/thread_team.hpp"

namespace tenon::core {
namespace {

/// One for each input.
using SizeSet = std::vector<Extents>;

std::string names_of_open(std::span<const Port> ports,
                          std::span<const std::vector<Extents>> given) {
  std::vector<std::string> names;
  for (size_t i = 0; i < ports.size(); ++i) {
    if (given[i].empty()) {
      names.push_back('"' + ports[i].name + '"');
    }
  }
  return join(names, ", ");
}

/// Set k has the k-th size of each input, or its only one.
std::vector<SizeSet> form_sets(std::span<const Port> ports,
                               std::span<const std::vector<Extents>> given) {
  size_t count = 1;
  for (const std::vector<Extents>& sizes : given) {
    count = std::max(count, sizes.size());
  }
  std::vector<SizeSet> sets(count);
  for (size_t i = 0; i < ports.size(); ++i) {
    if (given[i].size() != 1 && given[i].size() != count) {
      throw invalid("input \"{}\" is given {} sizes and another {}; give each one size, or as many",
                    ports[i].name, given[i].size(), count);
    }
    for (size_t k = 0; k < count; ++k) {
      sets[k].push_back(given[i][k % given[i].size()]);
    }
  }
  return sets;
}

/// Backends of their own keep the model's plans out of the file, and the file's out of the model.
class Compiler {
 public:
  explicit Compiler(const Model& model)
      : model_(model),
        options_(model.options()),
        backends_(options_, model.context().log),
        context_{backends_, model.context().evaluator, model.context().log, options_},
        team_(backends_.power.threads, backends_.power.binding()) {
    const std::string& target = options_.target;
    const auto is_targeted = [](const ListedBackend& entry) {
      return is_for_target(entry.backend->fingerprint());
    };
    if (!target.empty() && std::ranges::none_of(backends_.entries, is_targeted)) {
      if (!backends_.entries.front().is_requested && !backends_.warnings.empty()) {
        throw unsupported("cannot compile for \"{}\": {}", target, join(backends_.warnings, "; "));
      }
      throw unsupported(
          "no plugin of the backend \"{}\" can compile for an absent chip such as \"{}\"; name one "
          "that can, or compile on that device with no target",
          join(options_.backends, ","), target);
    }
    for (const ListedBackend& entry : backends_.entries) {
      // What this machine's devices make is of no use on the target.
      if (target.empty() || is_targeted(entry)) {
        const auto& cache = caches_.emplace_back(std::make_shared<BackendCache>());
        cache->section = {entry.backend->name(), entry.backend->fingerprint(), {}};
        cache->is_recording = true;
        if (const std::shared_ptr<const SavedModel>& former = model.saved()) {
          cache->weights = {former, &former->weights};
        }
        entry.backend->use_cache(cache);
      }
    }
  }

  /// Returns the number of stages that it left out.
  size_t compile(const Graph& graph, const SizeSet& sizes) {
    team_.enlist_caller();
    const Precompiled outcome =
        precompile(*model_.make_function(model_.to_executable(graph), context_), sizes,
                   {&team_, nullptr, nullptr});
    if (outcome.failure && failure_.empty()) {
      failure_ = backends_[outcome.failure->backend].name() + ": " + outcome.failure->reason;
    }
    return outcome.stages_left;
  }

  /// What went wrong with these backends. A target has no fallback, so there a loss is an error.
  std::vector<std::string> warnings() const {
    std::vector<std::string> warnings = backends_.warnings;
    for (const ListedBackend& entry : backends_.entries) {
      const Backend& backend = *entry.backend;
      if (backend.is_lost() && is_for_target(backend.fingerprint())) {
        throw Error(TENON_DEVICE_LOST, fmt::format("{} cannot compile for {}: {}", backend.name(),
                                                   options_.target, backend.loss()));
      }
      if (backend.is_lost()) {
        warnings.push_back(describe_loss(backend));
      }
    }
    const auto has_program = [](const std::shared_ptr<BackendCache>& cache) {
      return std::ranges::any_of(std::views::keys(cache->section.entries), is_program_key);
    };
    if (!options_.target.empty() && std::ranges::none_of(caches_, has_program)) {
      throw unsupported(
          "nothing was compiled for {}: {}", options_.target,
          failure_.empty() ? "every node is declined; `tenon explain` says why" : failure_);
    }
    if (!failure_.empty()) {
      warnings.push_back(fmt::format("a partition is left to the next backend ({})", failure_));
    }
    return warnings;
  }

  std::vector<CacheSection> sections() const {
    std::vector<CacheSection> sections;
    for (const std::shared_ptr<BackendCache>& cache : caches_) {
      if (!cache->section.entries.empty()) {
        sections.push_back(cache->section);
      }
    }
    return sections;
  }

 private:
  const Model& model_;
  const Options& options_;
  BackendList backends_;
  PlanningContext context_;
  ThreadTeam team_;
  std::vector<std::shared_ptr<BackendCache>> caches_;
  std::string failure_;  ///< Of the first compile that failed.
};

/// So that one file can be compiled for several devices and sizes in turn. What older builds made
/// is dropped.
void keep_other_sections(const SavedModel& former, std::vector<CacheSection>& sections) {
  const std::vector<CacheSection> made = sections;
  for (const CacheSection& old : former.sections) {
    const auto replaces = [&](const CacheSection& section) {
      return section.plugin == old.plugin && (section.fingerprint == old.fingerprint ||
                                              !is_same_build(section.fingerprint, old.fingerprint));
    };
    const auto found = std::ranges::find_if(made, replaces);
    if (found == made.end()) {
      sections.push_back(old);
    } else if (found->fingerprint == old.fingerprint) {
      sections[static_cast<size_t>(found - made.begin())].entries.insert(old.entries.begin(),
                                                                         old.entries.end());
    }
  }
}

bool takes_same_sizes(const Graph& a, const Graph& b) {
  return std::ranges::equal(a.inputs, b.inputs, [&](ValueId x, ValueId y) {
    return fixed_extents(a.values[x].shape) == fixed_extents(b.values[y].shape);
  });
}

}  // namespace

SavedFile save_model(const Model& model, const std::string& path,
                     std::span<const tenon_tensor> shapes) {
  SavedFile file{.warnings = model.backends().warnings};
  const auto warn = [&](const std::string& warning) {
    model.context().log.write(TENON_LOG_WARNING, file.warnings.emplace_back(warning));
  };
  Compiler compiler(model);

  std::vector<Graph> graphs;
  if (const SavedModel* former = model.saved().get()) {
    former->weights.check_all();
    graphs = former->graphs;
  } else if (model.has_one_function()) {
    graphs.push_back(model.portable_graph({}));
  }

  const std::vector<std::vector<Extents>> given = match_sizes(model.inputs(), shapes);
  const std::string open = names_of_open(model.inputs(), given);
  if (open.empty()) {
    file.sizes = form_sets(model.inputs(), given);
  } else if (graphs.empty()) {
    throw invalid(
        "a rank in this model depends on its inputs' sizes, so it can be saved only for given "
        "ones; give the size of {} with --shape",
        open);
  } else if (!shapes.empty() || !model.options().target.empty()) {
    throw invalid("the model leaves the size of {} open; give it with --shape", open);
  } else {
    warn(fmt::format(
        "the model leaves the size of {} open, so nothing is compiled ahead of the first run; give "
        "the sizes that you expect with --shape",
        open));
  }

  std::vector<Port> inputs = model.inputs();
  for (const SizeSet& sizes : file.sizes) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].takes_other_extents) {
        inputs[i].extents = inputs[i].extents_for(sizes[i]);
      }
    }
  }

  size_t stages_left = 0;
  for (const SizeSet& sizes : file.sizes) {
    Graph graph = model.portable_graph(sizes);
    stages_left = std::max(stages_left, compiler.compile(graph, sizes));
    if (std::ranges::none_of(graphs, [&](const Graph& g) { return takes_same_sizes(g, graph); })) {
      graphs.push_back(std::move(graph));
    }
  }
  if (stages_left != 0) {
    warn(fmt::format("sizes depend on data in {} of the model's stages, which a run will compile",
                     stages_left));
  }

  for (const std::string& warning : compiler.warnings()) {
    if (std::ranges::count(file.warnings, warning) == 0) {
      file.warnings.push_back(warning);
    }
  }
  file.sections = compiler.sections();
  if (model.saved() != nullptr && model.options().uses_saved_sections()) {
    keep_other_sections(*model.saved(), file.sections);
  }
  const auto outputs = std::span(model.outputs()).first(graphs.front().outputs.size());
  file.bytes = write_tenon_file(path, graphs, inputs, outputs, file.sections);
  return file;
}

}  // namespace tenon::core
