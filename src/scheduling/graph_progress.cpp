#include "scheduling/graph_progress.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace limber::scheduling {
namespace {

constexpr std::uint32_t kDoomed = std::numeric_limits<std::uint32_t>::max();

}  // namespace

GraphProgress::GraphProgress(std::shared_ptr<const TaskGraph> graph, Time job_started)
    : graph_(std::move(graph)), job_started_(job_started), awaited_(graph_->size()) {
  for (auto task = static_cast<TaskIndex>(graph_->size()); task-- > 0;) {
    awaited_[task] = static_cast<std::uint32_t>(graph_->parents(task).size());
    if (graph_->arrival(task) > admitted_until_) {
      absent_.push_back(task);
    }
  }
  std::ranges::stable_sort(absent_, std::greater{}, [this](TaskIndex task) { return graph_->arrival(task); });
}

TaskState GraphProgress::standing(TaskIndex task) const {
  if (awaited_[task] == kDoomed) {
    return TaskState::kSkipped;
  }
  if (graph_->arrival(task) > admitted_until_) {
    return TaskState::kAbsent;
  }
  return awaited_[task] > 0 ? TaskState::kBlocked : TaskState::kReady;
}

void GraphProgress::on_settled(TaskIndex task, TaskState state, std::vector<TaskIndex>& affected) {
  for (const TaskIndex child : graph_->children(task)) {
    std::uint32_t& awaited = awaited_[child];
    if (awaited == kDoomed) {
      continue;
    }
    awaited = state == TaskState::kDone ? awaited - 1 : kDoomed;
    if (awaited == 0 || awaited == kDoomed) {
      affected.push_back(child);
    }
  }
}

void GraphProgress::admit(Time now, std::vector<TaskIndex>& affected) {
  admitted_until_ = std::max(admitted_until_, now - job_started_);
  while (!absent_.empty() && graph_->arrival(absent_.back()) <= admitted_until_) {
    affected.push_back(absent_.back());
    absent_.pop_back();
  }
}

Time GraphProgress::next_arrival() const {
  return absent_.empty() ? kNever : arrival(absent_.back());
}

}  // namespace limber::scheduling
