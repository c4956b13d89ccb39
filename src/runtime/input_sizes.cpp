#include "runtime/input_sizes.hpp"

#include <glob.h>
#include <sys/stat.h>

#include <chrono>
#include <filesystem>
#include <optional>
#include <span>

#include "model/placeholders.hpp"

namespace limber::runtime {
namespace {

constexpr std::size_t kMostMeasured = 10'000;
/// The step's first task waits for this, as do the journal's commits.
constexpr Duration kLongestMeasuring = 250ms;

std::optional<Bytes> size_of_file(const char* path) {
  struct stat file {};
  return stat(path, &file) == 0 && S_ISREG(file.st_mode) ? std::optional(file.st_size) : std::nullopt;
}

std::optional<Bytes> size_of_input(const std::string& folder, const Template& input,
                                   const TaskValues& values) {
  using Path = std::filesystem::path;
  if (const auto size = size_of_file((Path(folder) / fill(input, values)).c_str())) {
    return size;
  }
  std::optional<Bytes> total;
  glob_t matches{};
  if (glob((Path(escape_glob(folder)) / fill_pattern(input, values)).c_str(), GLOB_NOSORT, nullptr,
           &matches) == 0) {
    for (const char* match : std::span(matches.gl_pathv, matches.gl_pathc)) {
      if (const auto size = size_of_file(match)) {
        total = total.value_or(0) + *size;
      }
    }
  }
  globfree(&matches);
  return total;
}

std::vector<Bytes> sizes_of_inputs(const std::string& folder, const std::vector<std::string>& inputs,
                                   const Listing& listing, std::chrono::steady_clock::time_point give_up_at) {
  const Items& items = *listing.items;
  const ItemShape shape{.fields = items.field_count(), .columns = items.columns};
  std::vector<Template> own;
  for (const std::string& input : inputs) {
    if (has_placeholder(input, shape)) {
      own.push_back(parse_template(input, shape));
    }
  }
  if (own.empty()) {
    return {};
  }
  std::vector<bool> may_have_consumed(items.size());
  for (const Position position : listing.done) {
    may_have_consumed[position] = true;
  }
  std::vector<Bytes> sizes(items.size());
  for (Position position = 0; position < sizes.size(); ++position) {
    const Item item = items.at(position);
    for (const Template& input : own) {
      const auto size = size_of_input(folder, input, {shape, item, position});
      if ((!size && !may_have_consumed[position]) || std::chrono::steady_clock::now() > give_up_at) {
        return {};
      }
      sizes[position] += size.value_or(0);
    }
  }
  return sizes;
}

const Step& first_with_same_items(const Job& job, StepIndex index) {
  while (const auto* same = std::get_if<SameItemsAs>(&job.steps[index].each)) {
    index = same->step;
  }
  return job.steps[index];
}

}  // namespace

std::vector<Bytes> measure_inputs(const Job& job, StepIndex index, const Listing& listing) {
  if (listing.items->size() > kMostMeasured) {
    return {};
  }
  const auto give_up_at = std::chrono::steady_clock::now() + kLongestMeasuring;
  const Recipe& recipe = job.steps[index].recipe;
  std::vector<Bytes> sizes = sizes_of_inputs(recipe.folder, recipe.inputs, listing, give_up_at);
  const Step& source = first_with_same_items(job, index);
  const auto* file = std::get_if<ItemFile>(&source.each);
  if (sizes.empty() && file != nullptr && file->kind == ItemFile::Kind::kGlob) {
    return sizes_of_inputs(source.recipe.folder, {"{}"}, listing, give_up_at);
  }
  return sizes;
}

}  // namespace limber::runtime
