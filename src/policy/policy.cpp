#include "policy/policy.hpp"

#include <fmt/format.h>

#include "model/limits.hpp"
#include "model/quantities.hpp"
#include "policy/auto_policy.hpp"
#include "policy/built_in.hpp"

namespace limber::policy {
namespace {

using Made = Result<std::unique_ptr<Policy>>;

Made make_fixed(std::string_view count) {
  if (count.empty()) {
    return fail("the policy fixed needs a number of workers", "write fixed:8, say");
  }
  return parse_count(count, 1, limits::kWorkersInPool)
      .map([](std::int64_t workers) -> std::unique_ptr<Policy> {
        return std::make_unique<FixedPolicy>(static_cast<int>(workers));
      });
}

Made make_queue(std::string_view text, std::string_view option) {
  constexpr std::string_view kIdle = "idle=";
  if (text == "queue") {
    return std::make_unique<QueuePolicy>(std::string(text), QueuePolicy::kDefaultIdle);
  }
  if (!option.starts_with(kIdle)) {
    return fail(fmt::format(R"(the policy queue has no option "{}")", printable(option)),
                "write queue:idle=30s, say");
  }
  return parse_duration(option.substr(kIdle.size())).map([&](Duration idle) -> std::unique_ptr<Policy> {
    return std::make_unique<QueuePolicy>(std::string(text), idle);
  });
}

}  // namespace

std::unique_ptr<Policy> default_policy() {
  return std::make_unique<AutoPolicy>();
}

Result<std::unique_ptr<Policy>> make_policy(std::string_view text) {
  constexpr std::string_view kChoices = "use auto, queue or fixed:N";
  const std::string_view kind = text.substr(0, text.find(':'));
  const std::string_view option = text.substr(std::min(text.size(), kind.size() + 1));
  if (text == "auto") {
    return std::make_unique<AutoPolicy>();
  }
  if (kind == "fixed") {
    return make_fixed(option);
  }
  if (kind == "queue") {
    return make_queue(text, option);
  }
  if (kind == "autoelastic" || kind == "per-step" || kind == "learned" || text.ends_with(".policy")) {
    return fail(fmt::format(R"(the policy "{}" is not supported yet)", printable(text)),
                std::string(kChoices));
  }
  const std::string near = suggestion(kind, {"auto", "queue", "fixed"});
  return fail(fmt::format(R"(there is no policy "{}")", printable(text)),
              near.empty() || kind == "auto" ? std::string(kChoices) : near);
}

}  // namespace limber::policy
