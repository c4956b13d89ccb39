#include "cli/settings.hpp"

namespace limber::cli {

std::optional<std::string> value_of(const store::Settings& settings, const char* key) {
  const auto found = settings.find(key);
  return found == settings.end() ? std::nullopt : std::optional(found->second);
}

Result<> note_folder(store::Settings& settings) {
  std::error_code error;
  settings[setting::kFolder] = std::filesystem::current_path(error);
  if (error) {
    return fail("cannot find the current folder: " + error.message());
  }
  return {};
}

std::filesystem::path path_of(const store::Settings& settings, const char* key) {
  const std::filesystem::path folder = settings.at(setting::kFolder);
  std::error_code ignored;
  return folder == std::filesystem::current_path(ignored) ? std::filesystem::path(settings.at(key))
                                                          : folder / settings.at(key);
}

std::string join_words(const std::vector<std::string>& words) {
  std::string joined;
  for (const std::string& word : words) {
    joined.append(word).push_back('\0');
  }
  return joined;
}

std::vector<std::string> split_words(std::string_view joined) {
  std::vector<std::string> words;
  for (std::size_t end = 0; (end = joined.find('\0')) != std::string_view::npos;
       joined.remove_prefix(end + 1)) {
    words.emplace_back(joined.substr(0, end));
  }
  return words;
}

}  // namespace limber::cli
