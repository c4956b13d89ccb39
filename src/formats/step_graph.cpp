#include "formats/step_graph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "formats/refusal.hpp"
#include "formats/text.hpp"

namespace limber::formats {
namespace {

struct Link {
  StepIndex parent;
  /// Where the parent is named.
  Value name;
};

/// For each step, in the file's order.
using Links = std::vector<std::vector<Link>>;
using Indexes = std::map<std::string_view, StepIndex>;

Link find_parent(const Value& name, const Step& step, const Indexes& indexes) {
  const auto found = indexes.find(name.text());
  if (found == indexes.end()) {
    std::vector<std::string> others;
    for (const auto& [other, index] : indexes) {
      if (other != step.name) {
        others.emplace_back(other);
      }
    }
    std::string fix =
        others.empty() ? "remove it" : suggestion_or_list(name.text(), others, "the other steps are");
    if (name.key() == "after" && name.text().find_first_of(", ") != std::string::npos) {
      fix = "write several steps as a list, like [first, second]";
    }
    name.refuse(fmt::format("step {} comes after {}, which does not exist", in_quotes(step.name),
                            in_quotes(name.text())),
                fix);
  }
  if (found->first == step.name) {
    name.refuse(fmt::format("step {} comes after itself", in_quotes(step.name)),
                "name another step, or remove it");
  }
  return {found->second, name};
}

std::vector<Link> link_step(Step& step, const Value& value, const Indexes& indexes) {
  std::vector<Link> links;
  if (const auto after = value.find("after")) {
    std::set<StepIndex> named;
    for (const Value& name : after->one_or_many()) {
      if (const Link link = find_parent(name, step, indexes); named.insert(link.parent).second) {
        links.push_back(link);
        step.after.push_back(link.parent);
      }
    }
  }
  if (const auto after_each = value.find("after_each")) {
    if (value.find("each")) {
      after_each->refuse_key(
          fmt::format("step {} has both \"each\" and \"after_each\"", in_quotes(step.name)),
          "\"after_each\" brings the other step's items: remove \"each\", or use \"after\"");
    }
    const std::vector<Value> names = after_each->one_or_many();
    if (names.size() != 1) {
      after_each->refuse("\"after_each\" takes one step", "name the others in \"after\"");
    }
    links.push_back(find_parent(names[0], step, indexes));
    step.each = SameItemsAs{links.back().parent};
    step.places["after_each"] = names[0].place();
  }
  return links;
}

/// `waiting` counts each step's links to parents that could not be placed.
[[noreturn]] void refuse_cycle(const std::vector<Step>& steps, const Links& links,
                               const std::vector<std::size_t>& waiting) {
  constexpr std::size_t kMostNamed = 12;
  const auto next = [&](StepIndex step) -> const Link& {
    return *std::ranges::find_if(links[step], [&](const Link& link) { return waiting[link.parent] > 0; });
  };
  StepIndex first =
      std::ranges::find_if(waiting, [](std::size_t count) { return count > 0; }) - waiting.begin();
  for (std::set<StepIndex> seen; seen.insert(first).second;) {
    first = next(first).parent;
  }
  std::string chain = in_quotes(steps[first].name);
  StepIndex step = next(first).parent;
  for (std::size_t named = 1; step != first && named < kMostNamed; step = next(step).parent, ++named) {
    chain += " after " + in_quotes(steps[step].name);
  }
  next(first).name.refuse(fmt::format("steps wait for each other in a cycle: {}{} after {}", chain,
                                      step == first ? "" : " ...", in_quotes(steps[first].name)),
                          "remove one of these links");
}

std::vector<StepIndex> parents_first(const std::vector<Step>& steps, const Links& links) {
  std::vector<std::vector<StepIndex>> children(steps.size());
  std::vector<std::size_t> waiting(steps.size());
  std::set<StepIndex> ready;
  for (StepIndex step = 0; step < steps.size(); ++step) {
    waiting[step] = links[step].size();
    for (const Link& link : links[step]) {
      children[link.parent].push_back(step);
    }
    if (links[step].empty()) {
      ready.insert(step);
    }
  }
  std::vector<StepIndex> order;
  while (!ready.empty()) {
    order.push_back(ready.extract(ready.begin()).value());
    for (const StepIndex child : children[order.back()]) {
      if (--waiting[child] == 0) {
        ready.insert(child);
      }
    }
  }
  if (order.size() < steps.size()) {
    refuse_cycle(steps, links, waiting);
  }
  return order;
}

}  // namespace

std::vector<Step> link_steps(std::vector<Step> steps, const std::vector<Value>& values) {
  Indexes indexes;
  for (StepIndex index = 0; index < steps.size(); ++index) {
    indexes.emplace(values[index].key(), index);
  }
  Links links;
  for (StepIndex index = 0; index < steps.size(); ++index) {
    links.push_back(link_step(steps[index], values[index], indexes));
  }

  std::vector<Step> sorted;
  sorted.reserve(steps.size());
  std::vector<StepIndex> moved_to(steps.size());
  for (const StepIndex index : parents_first(steps, links)) {
    moved_to[index] = sorted.size();
    Step& step = sorted.emplace_back(std::move(steps[index]));
    for (StepIndex& parent : step.after) {
      parent = moved_to[parent];
    }
    if (auto* same = std::get_if<SameItemsAs>(&step.each)) {
      same->step = moved_to[same->step];
    }
  }
  return sorted;
}

}  // namespace limber::formats
