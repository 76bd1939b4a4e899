#include "tools/command/calibration_folder.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "tools/command/text.hpp"
#include "tools/failure.hpp"

namespace tenon::tools {
namespace {

namespace fs = std::filesystem;

/// Without hidden entries, and each in the order of its names.
struct FolderListing {
  std::vector<fs::path> data_files;
  std::vector<fs::path> folders;
  std::vector<fs::path> others;
};

bool is_data_file(const fs::path& path) {
  std::string extension = path.extension().string();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  return extension == ".npy" || extension == ".pb" || extension == ".png" || extension == ".jpg" ||
         extension == ".jpeg";
}

FolderListing list(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (!entry->path().filename().string().starts_with('.')) {
      paths.push_back(entry->path());
    }
  }
  if (error) {
    fail("cannot list the calibration folder \"{}\": {}", folder.string(), error.message());
  }
  std::ranges::sort(paths);
  FolderListing listing;
  for (const fs::path& path : paths) {
    if (fs::is_directory(path, error)) {
      listing.folders.push_back(path);
    } else {
      (is_data_file(path) ? listing.data_files : listing.others).push_back(path);
    }
  }
  return listing;
}

/// The input's own name comes first, since it may be "input_K" for another K than its position.
std::string file_for(const WantedInput& input, const fs::path& folder,
                     const FolderListing& listing) {
  const std::string numbered = fmt::format("input_{}", input.position);
  for (const std::string& stem : {input.name, numbered}) {
    std::vector<std::string> found;
    for (const fs::path& file : listing.data_files) {
      if (file.stem() == stem) {
        found.push_back(file.string());
      }
    }
    if (found.size() > 1) {
      fail("the input \"{}\" has several files in one sample ({}); keep one", input.name,
           join(found));
    }
    if (!found.empty()) {
      return found.front();
    }
  }
  fail(
      "the sample \"{}\" has no file for the input \"{}\"; a folder inside the calibration folder "
      "is one sample, and needs {}.npy or {}.npy (or .pb, .png, .jpg)",
      folder.string(), input.name, input.name, numbered);
}

SampleFiles sample_in(const fs::path& folder, std::span<const WantedInput> inputs) {
  const FolderListing listing = list(folder);
  SampleFiles sample{folder.string(), {}};
  for (const WantedInput& input : inputs) {
    std::string file = file_for(input, folder, listing);
    if (std::ranges::count(sample.files, file) > 0) {
      fail("\"{}\" is named after one input and numbered after another; name all files one way",
           file);
    }
    sample.files.push_back(std::move(file));
  }
  return sample;
}

}  // namespace

std::vector<SampleFiles> find_samples(const std::string& folder,
                                      std::span<const WantedInput> inputs,
                                      std::vector<std::string>& warnings) {
  const FolderListing listing = list(folder);
  const bool takes_files = inputs.size() == 1 && !listing.data_files.empty();
  std::vector<SampleFiles> samples;
  for (const fs::path& path : takes_files ? listing.data_files : listing.folders) {
    samples.push_back(takes_files ? SampleFiles{path.string(), {path.string()}}
                                  : sample_in(path, inputs));
  }
  if (samples.empty() && inputs.size() == 1) {
    fail("the calibration folder \"{}\" holds no sample; put .npy, .pb, PNG or JPEG files in it",
         folder);
  }
  if (samples.empty()) {
    fail(
        "the calibration folder \"{0}\" holds no sample; as the model has several inputs, give "
        "each sample a folder with a file for each, such as {1} and {2}",
        folder, (fs::path(folder) / "0" / inputs[0].name).string() + ".npy",
        (fs::path(folder) / "0" / inputs[1].name).string() + ".npy");
  }

  std::vector<fs::path> unused = takes_files ? listing.folders : listing.data_files;
  unused.insert(unused.end(), listing.others.begin(), listing.others.end());
  if (!unused.empty()) {
    warnings.push_back(fmt::format(
        "calibration leaves out \"{}\"{}, as the samples are the {}", unused.front().string(),
        unused.size() > 1 ? fmt::format(" and {} more", unused.size() - 1) : "",
        takes_files ? ".npy, .pb, .png, .jpg and .jpeg files" : "folders"));
  }
  return samples;
}

}  // namespace tenon::tools
