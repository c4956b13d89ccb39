#include "worker/task_files.hpp"

#include <fcntl.h>
#include <glob.h>

#include "worker/wording.hpp"

namespace limber::worker {
namespace {

namespace fs = std::filesystem;

/// The path up to the first glob character that the user wrote. One in an item is only text.
std::string before_glob(const Template& path, const TaskValues& values) {
  std::string text;
  for (const auto& piece : path) {
    const auto* literal = std::get_if<std::string>(&piece);
    if (literal == nullptr) {
      text += fill(std::get<Placeholder>(piece), values);
      continue;
    }
    const std::size_t special = literal->find_first_of("*?[");
    text += literal->substr(0, special);
    if (special != std::string::npos) {
      break;
    }
  }
  return text;
}

Result<> create_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) {
    return fail("cannot create the folder " + in_quotes(folder) + ": " + error.message());
  }
  return {};
}

Result<> create_file(const fs::path& file, Descriptor& opened) {
  LIMBER_TRY(create_folder(file.parent_path()));
  // A named pipe that nobody reads must not block the worker. The task's writes do block.
  opened =
      Descriptor(open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666));
  if (!opened || fcntl(opened.get(), F_SETFL, 0) != 0) {
    const std::string cause = error_text();
    return fail("cannot write " + in_quotes(file) + ": " + cause);
  }
  return {};
}

std::vector<Template> parse_all(const std::vector<std::string>& paths, const ItemShape& shape) {
  std::vector<Template> parsed;
  parsed.reserve(paths.size());
  for (const std::string& path : paths) {
    parsed.push_back(parse_template(path, shape));
  }
  return parsed;
}

}  // namespace

TaskFiles::TaskFiles(const Recipe& recipe, const ItemShape& shape)
    : folder_(recipe.folder),
      workdir_(parse_template(recipe.workdir, shape)),
      stdout_(parse_template(recipe.stdout_path, shape)),
      stderr_(parse_template(recipe.stderr_path, shape)),
      inputs_(parse_all(recipe.inputs, shape)),
      outputs_(parse_all(recipe.outputs, shape)) {}

Result<Workplace> TaskFiles::prepare(const TaskValues& values) const {
  LIMBER_TRY(check(inputs_, "input", values));
  Workplace place{.directory = folder_};
  if (!workdir_.empty()) {
    const fs::path workdir = folder_ / fill(workdir_, values);
    LIMBER_TRY(create_folder(workdir));
    std::error_code error;
    place.directory = fs::canonical(workdir, error);
    if (error) {
      return fail("cannot enter the folder " + in_quotes(workdir) + ": " + error.message());
    }
  }
  for (const Template& output : outputs_) {
    LIMBER_TRY(create_folder((folder_ / before_glob(output, values)).parent_path()));
  }
  LIMBER_TRY(open_streams(values, place));
  return place;
}

Result<> TaskFiles::open_streams(const TaskValues& values, Workplace& place) const {
  fs::path out;
  if (!stdout_.empty()) {
    out = folder_ / fill(stdout_, values);
    LIMBER_TRY(create_file(out, place.out));
  }
  if (stderr_.empty()) {
    return {};
  }
  const fs::path err = folder_ / fill(stderr_, values);
  if (err.lexically_normal() != out.lexically_normal()) {
    return create_file(err, place.err);
  }
  place.err = Descriptor(fcntl(place.out.get(), F_DUPFD_CLOEXEC, 0));
  if (!place.err) {
    const std::string cause = error_text();
    return fail("cannot write " + in_quotes(err) + ": " + cause);
  }
  return {};
}

Result<> TaskFiles::check_outputs(const TaskValues& values) const {
  return check(outputs_, "output", values);
}

Result<> TaskFiles::check(const std::vector<Template>& paths, const char* role,
                          const TaskValues& values) const {
  for (const Template& path : paths) {
    const std::string text = fill(path, values);
    std::error_code error;
    if (!fs::exists(folder_ / text, error) &&
        (before_glob(path, values) == text || !matches_any(path, values))) {
      return fail(std::string("the ") + role + ' ' + in_quotes(text) +
                  (error ? " cannot be reached: " + error.message() : " is missing"));
    }
  }
  return {};
}

bool TaskFiles::matches_any(const Template& pattern, const TaskValues& values) const {
  const fs::path absolute = fs::path(escape_glob(folder_.native())) / fill_pattern(pattern, values);
  glob_t matches{};
  const bool found = glob(absolute.c_str(), GLOB_NOSORT, nullptr, &matches) == 0;
  globfree(&matches);
  return found;
}

}  // namespace limber::worker
